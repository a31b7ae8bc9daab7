import pytest

from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Ticket
from tests.support.model_server import say


@pytest.fixture
def ticket(chat, customer):
    chat.ask("My secret plan", say("Noted."))
    return tickets.hand_over(chat.conversation, actor=customer)


def test_the_list_is_scoped_filtered_and_paged(ticket, api, customer, customer2, supervisor):
    other = Ticket.objects.create(requester=customer2, tenant=customer2.tenant, status="closed")

    def listed(user, query=""):
        return [item["id"] for item in api(user, "get", f"/tickets{query}").json()["items"]]

    assert listed(customer) == listed(supervisor, "?status=open") == [str(ticket)]
    assert listed(supervisor) == [str(ticket), str(other)]
    assert listed(customer2) == listed(supervisor, "?limit=1&offset=1") == [str(other)]
    assert api(supervisor, "get", "/tickets?status=lost").status_code == 422
    assert api(supervisor, "get", "/tickets/nonsense").status_code == 404


def test_a_key_sent_again_stores_nothing_new(ticket, api, customer, supervisor):
    def send(user, text, key):
        path = f"/tickets/{ticket}/replies"
        return api(user, "post", path, {"text": text}, **{"Idempotency-Key": key})

    assert send(supervisor, "yes", "a").json() == send(supervisor, "yes", "a").json()
    tried = [("no", "a"), ("yes", "b"), (" ", "c"), ("yes", "k" * 256)]
    assert [send(supervisor, *each).status_code for each in tried] == [409, 201, 422, 422]
    assert send(customer, "yes", "a").json()["role"] == "customer"
    assert ticket.replies.count() == 3


def test_each_reads_what_their_page_shows(ticket, api, customer, customer2, supervisor):
    tickets.reply(ticket, "Hello.", actor=supervisor)
    customer2.tenant = customer.tenant
    customer2.save()

    def seen(user):
        found = api(user, "get", f"/tickets/{ticket}").json()
        return found["subject"], found["conversation_id"], found["replies"][0]["author"]

    chat = str(ticket.conversation_id)
    assert seen(supervisor) == ("My secret plan", chat, str(supervisor))
    assert seen(customer) == ("My secret plan", chat, "Sam")
    assert seen(customer2) == ("Talk to a person", None, "Sam")
    assert api(customer2, "post", f"/tickets/{ticket}/close").status_code == 403
    assert api(customer, "post", f"/tickets/{ticket}/close").json()["status"] == "closed"
