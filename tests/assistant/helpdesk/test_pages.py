import uuid

import pytest
from django.urls import reverse
from django.utils import timezone

from approvals.models import ApprovalRequest
from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Article, Order, Ticket
from assistant.models import Assistant
from tests.support.driving import approve, recorded, reject, settle
from tests.support.model_server import call, say
from tests.support.site import Site

LETTER = call("post_letter", to="Jo")


@pytest.fixture
def is_offered(chat, client, customer):
    client.force_login(customer)
    return lambda: 'id="offer"' in client.get(f"/conversations/{chat.conversation.pk}/").text


def test_a_person_is_offered_after_a_failure_until_the_talk_moves_on(chat, is_offered):
    chat.ask("Hello?", say(""))
    assert is_offered()
    chat.ask("Hello again?", say("Hello."))
    assert not is_offered()


def test_a_person_is_offered_after_a_limit(chat, is_offered, settings):
    settings.SAYSO_MAX_CALLS_PER_STEP = 1
    chat.ask("Both", call("look_up", key="a") + call("look_up", key="b"), say("Only one."))
    assert is_offered()


def test_a_person_is_offered_after_a_permission_error(chat, is_offered, world):
    world.barred.add("customer")
    chat.ask("Post it", LETTER, say("I may not."))
    assert is_offered()


def test_a_person_is_offered_after_an_expiry(chat, is_offered):
    chat.propose(LETTER)
    ApprovalRequest.objects.update(expires_at=timezone.now(), due_at=timezone.now())
    settle()
    assert is_offered()


def test_a_person_is_offered_after_a_rejection_until_one_is_asked_for(
    chat, is_offered, customer, supervisor
):
    approve(chat.propose(call("post_letter", to="Al")), supervisor)
    asked = chat.propose(LETTER)
    assert not is_offered()
    reject(asked, supervisor)
    assert is_offered()
    tickets.hand_over(chat.conversation, actor=customer)
    assert not is_offered()


def test_the_lists_are_for_staff_and_importing_takes_its_permission(shop, people, client):
    paths = ["", "refunds/", "outbox/", "import/"]
    for name, expected in {
        "customer": [403, 403, 403, 403],
        "supervisor": [200, 200, 200, 403],
        "auditor": [200, 200, 200, 403],
        "admin": [200, 200, 200, 200],
    }.items():
        client.force_login(people[name])
        assert [client.get(f"/helpdesk/{path}").status_code for path in paths] == expected


def test_a_tickets_text_stays_text(customer, supervisor, client):
    hostile = "<script>alert(1)</script>\u202e"
    ticket = Ticket.objects.create(requester=customer, subject=hostile, description=hostile)
    tickets.reply(ticket, hostile, actor=customer)
    client.force_login(supervisor)
    for path in ["/helpdesk/", ticket.get_absolute_url()]:
        page = client.get(path).text
        assert "<script>alert" not in page
        assert "\u202e" not in page
        assert "U+202E" in page


def test_someone_with_no_assistant_can_still_reach_a_person(customer, client):
    Assistant.objects.create(name="Switched off", is_active=False)
    client.force_login(customer)

    reply = client.post(reverse("helpdesk:hand_over_new", args=[uuid.uuid4()]))

    assert Ticket.objects.get(is_handover=True).requester == customer
    assert client.get(reply["HX-Redirect"]).status_code == 200


def test_every_admin_page_opens(shop, admin, client):
    client.force_login(admin)
    order, ticket = Order.objects.first(), Ticket.objects.get()
    lists = ["order", "invoice", "article", "ticket", "refund", "upload"]
    details = ["order/add", f"order/{order.pk}/change", f"ticket/{ticket.pk}/change", "invoice/add"]
    for path in lists + details:
        assert client.get(f"/admin/helpdesk/{path}/", follow=True).status_code == 200


def test_the_admin_writes_amounts_with_their_currencys_decimals(shop, admin, client):
    client.force_login(admin)
    order = Order.objects.get(external_id="ORD-1042")
    refund = order.refunds.create(amount="89.99", currency="USD", call_id=uuid.uuid4())
    for path in ["invoice", f"refund/{refund.pk}/change"]:
        page = client.get(f"/admin/helpdesk/{path}/").text
        assert "89.99 USD" in page
        assert "89.990" not in page


def test_not_even_a_superuser_deletes_a_ticket_in_the_admin(shop, admin, client):
    client.force_login(admin)
    path = f"/admin/helpdesk/ticket/{Ticket.objects.get().pk}/delete/"
    assert client.post(path, {"post": "yes"}).status_code == 403
    assert Ticket.objects.exists()


def test_an_article_edited_in_the_admin_is_audited_and_searchable(admin, client, read):
    client.force_login(admin)
    client.post("/admin/helpdesk/article/add/", {"title": "Zebras", "slug": "z", "body": "Stripes"})
    assert read(admin, "search_knowledge_base", query="zebra")["articles"][0]["text"] == "Stripes"
    client.post(f"/admin/helpdesk/article/{Article.objects.get().pk}/delete/", {"post": "yes"})
    assert [(e["actor"], e["record"]) for e in recorded("record.edited")] == [
        ("admin", "Zebras")
    ] * 2


@pytest.mark.slow
def test_switched_off_it_leaves_no_tool_page_or_rule_behind(tmp_path):
    probe = """
import sys
from django.core.management import call_command
from django.test import Client
from approvals.models import Rule
from assistant.chat import actions
from assistant.tools import registry
from project.operations import sample
from project.accounts.models import User

call_command("migrate", verbosity=0)
sample.add_once("password")
client, admin = Client(headers={"host": "localhost"}), User.objects.get(username="admin")
client.force_login(admin)
chat = f"/conversations/{actions.start_conversation(actor=admin).pk}/"
print([client.get(path).status_code for path in ["/", chat, "/admin/", "/helpdesk/"]])
print(list(registry.all_tools()), Rule.objects.count(), "assistant.helpdesk" in sys.modules)
"""
    site = Site(tmp_path, SAYSO_HELPDESK="false")
    printed = site.manage("shell", "--no-imports", "-c", probe).stdout
    assert printed.splitlines() == ["[200, 200, 200, 404]", "[] 0 False"]


def test_a_customer_finds_their_tickets_from_the_navigation(shop, customer, customer2, client):
    ticket = Ticket.objects.get()
    for user in (customer, customer2):
        client.force_login(user)
        assert 'href="/helpdesk/tickets/"' in client.get("/").text
        page = client.get("/helpdesk/tickets/").text
        assert (ticket.get_absolute_url() in page) == (user == customer)


def test_a_ticket_on_a_card_is_a_link_for_whoever_may_open_it(
    chat, client, customer, customer2, supervisor
):
    approve(chat.propose(call("create_ticket", subject="VPN", description="Down.")), supervisor)
    ticket = Ticket.objects.get()
    chat.ask("News?", call("get_ticket_status", ticket_id=str(ticket)), say("None."))
    client.force_login(customer)
    path, link = f"/conversations/{chat.conversation.pk}/", f"Go to {ticket}</a>"
    assert client.get(path).text.count(link) == 2
    Ticket.objects.update(tenant=customer2.tenant)
    assert link not in client.get(path).text


def test_reading_the_conversation_beside_a_ticket_is_always_recorded(
    chat, client, customer, supervisor
):
    chat.ask("My lamp hums.", say("Oh dear."))
    path = tickets.hand_over(chat.conversation, actor=customer).get_absolute_url()
    client.force_login(supervisor)
    for _ in range(2):
        assert "Oh dear." in client.get(path, headers={"HX-Target": "conversation"}).text
    assert len(recorded("conversation.opened")) == 1
