"""Visitors, on the site's own page and in the widget."""

import re
import uuid
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from assistant.helpdesk import staff_reply_mail
from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Ticket
from assistant.models import Assistant, Attachment, Conversation
from assistant.privacy.erasure import erase_person
from project.accounts.models import User
from project.core.errors import ForbiddenError
from project.runtime import outbox
from tests.assistant.attachments.files import stored
from tests.assistant.widget.support import Widget, ask, prove, who
from tests.project.accounts.support import signed_in
from tests.project.accounts.test_entrance import imported, mailed_code
from tests.support.driving import recorded
from tests.support.pages import words
from tests.support.site import PASSWORD

NEW = "new@example.com"
either_way = pytest.mark.parametrize("browser", [Client, Widget])


def visitors():
    return User.objects.filter(is_visitor=True)


def keep(client, answer="yes"):
    return client.post("/conversations/keep/", {"keep": answer})


def test_starters_are_for_those_who_get_their_tools(client, customer):
    policy, orders = "What is your return policy?", "Show my recent orders"

    def shown():
        page = client.get("/").text
        return [starter for starter in (policy, orders) if starter in page]

    assert shown() == [policy]
    client.force_login(customer)
    assert shown() == [policy, orders]
    Assistant.objects.create(name="Orders", is_for_everyone=True, tools=["list_recent_orders"])
    assert shown() == [orders]


@either_way
def test_a_row_is_made_at_the_first_message_and_only_then(browser):
    client = browser()
    assert "How can we help?" in client.get("/").text
    assert ask(client, " ").status_code == 422
    assert ask(Client(enforce_csrf_checks=True)).status_code == 403
    assert not visitors()
    page = ask(client, headers={"Accept-Language": "es"})["HX-Redirect"]
    ask(client)
    assert (visitors().get().conversations.count(), visitors().get().language) == (2, "es")
    assert client.get(page).status_code == 200
    ask(other := browser())
    assert other.get(page).status_code == 404


def test_the_empty_chat_gives_what_a_first_message_needs():
    client = Client(enforce_csrf_checks=True)
    token = client.get("/").cookies["csrftoken"].value
    assert ask(client, headers={"X-CSRFToken": token}).status_code == 200


def test_an_assistant_for_no_group_is_not_offered_before_the_first_message(client):
    Assistant.objects.create(name="Payroll", instructions="Pay.", description="For the office")
    assert "No assistant is available" in client.get("/").text


@either_way
def test_switching_visitors_off_shuts_them_out(browser, settings, smtp):
    stranger, proved, late = browser(), browser(), browser()
    page = ask(stranger)["HX-Redirect"]
    prove(proved, smtp, NEW)
    code = mailed_code(late, smtp, "late@example.com")
    settings.SAYSO_VISITORS = False
    late.post("/accounts/code/enter/", {"code": code})
    for client in [stranger, proved, late]:
        answers = [client.get("/"), client.get(page), ask(client)]
        assert {answer.status_code for answer in answers} <= {302, 401}
    assert not mailed_code(browser(), smtp, NEW)


@either_way
@pytest.mark.parametrize("answer", ["yes", "no"])
def test_the_conversation_comes_along_only_if_they_agree(browser, answer, smtp, customer):
    client = browser()
    page = ask(client, "Where is my lamp?")["HX-Redirect"]
    prove(client, smtp, customer.email)
    assert "Where is my lamp?" in words(client.get("/"))
    assert client.get(page).status_code == 404
    keep(client, answer)
    keep(client)
    assert (Conversation.objects.get().owner == customer) == (answer == "yes")
    assert "Before you signed in" not in client.get("/").text


@pytest.mark.parametrize(("name", "is_kept"), [("customer", True), ("auditor", False)])
def test_a_password_brings_it_along_too(client, name, is_kept):
    ask(client)
    client.post("/accounts/login/", {"login": name, "password": PASSWORD})
    keep(client)
    assert (Conversation.objects.get().owner.username == name) == is_kept


@either_way
def test_an_unknown_address_gets_a_person_and_their_reply(browser, smtp, supervisor):
    client = browser()
    page = ask(client)["HX-Redirect"]
    conversation = Conversation.objects.get()
    hand_over = f"/helpdesk/handover/{conversation.pk}/"
    assert client.post(hand_over)["HX-Redirect"] == "/accounts/code/"
    assert "we need an address" in client.get("/accounts/code/").text
    with pytest.raises(ForbiddenError):
        tickets.hand_over(conversation, actor=conversation.owner)

    prove(client, smtp, NEW)
    client.get("/")
    keep(client)
    assert [client.get(page).context["wants_a_person"] for _ in "12"] == [True, False]
    client.post(hand_over)
    ticket = Ticket.objects.get()
    assert (ticket.requester.is_visitor, ticket.requester.email, ticket.tenant) == (True, "", None)
    tickets.reply(ticket, "Yes, we do.", actor=supervisor)
    outbox.deliver(staff_reply_mail.KIND)
    assert "Yes, we do." in smtp.sent_to(NEW)[-1].get_content()

    prove(from_the_mail := Client(), smtp, NEW.upper())
    assert "Yes, we do." in from_the_mail.get(ticket.get_absolute_url()).text


def test_a_stranger_who_goes_back_to_the_chat_is_not_handed_over_later(client, smtp):
    client.post(f"/helpdesk/handover/new/{uuid.uuid4()}/")
    client.get("/")
    prove(client, smtp, NEW)
    assert not client.get("/").context["wants_a_person"]


def test_a_visitor_who_becomes_a_customer_keeps_their_account(client, smtp):
    prove(client, smtp, NEW)
    tenant = imported("C-5", NEW)
    prove(later := Client(), smtp, NEW)
    assert (who(later).pk, who(later).tenant, visitors().count()) == (who(client).pk, tenant, 0)


def test_no_page_tells_addresses_apart_and_a_barred_one_gets_no_code(smtp, customer2):
    prove(Client(), smtp, "banned@example.com")
    visitors().update(is_active=False)
    User.objects.filter(pk=customer2.pk).update(is_active=False)
    pages, mailed = set(), []
    for name in ["customer", "new", "supervisor", "admin", "customer2", "banned"]:
        widget, email = Widget(), f"{name}@example.com"
        mailed += [name] if mailed_code(widget, smtp, email) else []
        pages.add(words(widget.post("/accounts/code/enter/", {"code": "1"})).replace(email, ""))
    assert (len(pages), mailed) == (1, ["customer", "new"])


def test_an_address_that_is_barred_after_its_code_was_sent_leads_nowhere(client, smtp, supervisor):
    code = mailed_code(client, smtp, NEW)
    User.objects.filter(pk=supervisor.pk).update(email=NEW)
    client.post("/accounts/code/enter/", {"code": code})
    assert not who(client).pk


def test_one_client_has_only_so_many_messages_however_many_visitors_it_is(settings):
    settings.ACCOUNT_RATE_LIMITS = {"visitor_message": "2/h/ip"}
    first = Widget()
    answers = [ask(first), ask(Client()), ask(Widget()), ask(first)]
    assert [answer.status_code for answer in answers] == [200, 200, 429, 429]
    assert (visitors().count(), len(recorded("limit.reached"))) == (2, 1)
    assert ask(Client(), REMOTE_ADDR="127.0.0.2").status_code == 200
    assert ask(signed_in("customer")).status_code == 200


def test_the_admin_lists_only_visitors_with_an_address(client, smtp):
    ask(client)
    prove(Client(), smtp, NEW)
    listed = signed_in("admin").get("/admin/accounts/user/").context["cl"].queryset
    assert [user.verified_email for user in listed if user.is_visitor] == [NEW]
    found = signed_in("admin").get("/admin/accounts/user/", {"q": NEW})
    assert f'class="field-address">{NEW}<' in found.text


def test_erasing_a_visitor_ends_nobody_elses_session(client, smtp):
    ask(client)
    prove(Client(), smtp, NEW)
    code = mailed_code(midway := Client(), smtp, "customer@example.com")
    for visitor in visitors():
        erase_person(visitor)
    midway.post("/accounts/code/enter/", {"code": code})
    assert (who(midway).username, who(client).pk) == ("customer", 0)


def test_tomorrows_user_of_a_browser_is_neither_shown_a_visit_nor_offered_it(
    client, smtp, customer
):
    page = ask(client, "Something private")["HX-Redirect"]
    visitors().update(date_joined=timezone.now() - timedelta(hours=12))
    assert client.get(page).status_code == 302
    assert "private" not in client.get("/").text
    prove(client, smtp, customer.email)
    assert "private" not in client.get("/").text
    keep(client)
    assert not customer.conversations.exists()


def test_the_offer_names_all_that_it_would_bring_along(client, smtp, customer):
    client.post(ask(client, "Somebody else's question")["HX-Redirect"] + "hide/")
    ask(client, "Where is my lamp?")
    prove(client, smtp, customer.email)
    offer = "2 conversations. Keep them all in your account? Where is my lamp?Somebody else's"
    assert offer in words(client.get("/"))


def test_a_visitors_ticket_and_file_stay_their_own_once_they_are_a_customer(client, smtp):
    prove(client, smtp, NEW)
    client.post(f"/helpdesk/handover/new/{uuid.uuid4()}/")
    ticket, file = Ticket.objects.get(), stored(visitors().get())
    tickets.reply(ticket, "", actor=file.owner, attachments=[file.pk])
    tenant = imported("C-5", NEW)
    prove(later := Client(), smtp, NEW)
    (colleague := Client()).force_login(User.objects.create(username="colleague", tenant=tenant))
    page = ticket.get_absolute_url()
    for address in [page, f"{page}attachments/{file.pk}/", f"/attachments/{file.pk}/"]:
        assert (later.get(address).status_code, colleague.get(address).status_code) == (200, 404)
    erase_person(who(later))
    assert not (Ticket.objects.exists())
    assert not (Attachment.objects.exists())


def test_erasure_finds_the_visitor_whom_an_admin_later_gave_an_account(client, smtp, customer):
    prove(client, smtp, NEW)
    ask(client)
    erase_person(User.objects.create(username="new", email=NEW, tenant=customer.tenant))
    assert not (visitors().exists())
    assert not (Conversation.objects.exists())


def test_the_way_back_from_signing_in_leads_only_to_a_chat_that_is_still_open(smtp):
    ask(widget := Widget())
    assert "data-back" in widget.get("/accounts/code/").text
    assert "data-back" not in Widget("lapsed").get("/accounts/code/").text


def test_a_customer_who_was_signed_out_meanwhile_does_not_write_as_a_visitor():
    (widget := Widget()).identify()
    action = re.search(r'id="composer" method="post" hx-post="(.+?)"', widget.get("/").text)[1]
    assert Widget("lapsed").post(action, {"text": "My address is…"}).status_code == 401
    assert not visitors().exists()
    assert widget.post(action, {"text": "My address is…"}).status_code == 200
