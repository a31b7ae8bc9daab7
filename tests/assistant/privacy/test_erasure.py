"""Erasure and retention remove content from every table, and the record still verifies."""

from datetime import date, timedelta
from io import StringIO

import pytest
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command
from django.utils import timezone

from approvals.actions import notes
from assistant.helpdesk.actions import tickets, uploads
from assistant.helpdesk.models import Order, OutboxMessage, Refund, Ticket, Upload
from assistant.models import Conversation, ToolCall
from assistant.privacy import retention
from project.accounts import invitations
from project.accounts.actors import acting
from project.accounts.customers import Customer, ensure_tenants
from project.accounts.entrance import admission
from project.accounts.models import Tenant, User
from project.accounts.tokens import create_token
from project.audit.models import Event
from project.core.errors import ConflictError
from project.runtime import leases, periodic
from tests.project.accounts.support import signed_in, who
from tests.project.audit.tampering import audit
from tests.support.database import tables_with
from tests.support.driving import Chat, approve, reject, request_for, vote
from tests.support.model_server import call, say
from tests.support.site import PASSWORD


def erase(username):
    call_command("erase", username, "--yes", stdout=StringIO())


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by some days."""
    now = timezone.now
    return lambda days: monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(days=days))


@pytest.fixture
def browse(client, auditor):
    client.force_login(auditor)
    return client


def test_erasing_a_customer_leaves_nothing_of_theirs_and_all_of_anothers(
    history, chat, model, customer, customer2, supervisor, browse
):
    other = Chat(customer2, model)
    other.ask("Look up kiwi.", call("look_up", key="kiwi"), say("Found."))
    order = Order.objects.create(tenant=customer.tenant, placed_on=date(2030, 1, 1), total=9)
    Refund.objects.create(order=order, amount=9, call_id=history["sent"].pk, reason="For josé")
    tickets.reply(tickets.hand_over(chat.conversation, actor=customer), "josé?", actor=customer)
    notes.add_note(request_for(history["waiting"]), "About josé", actor=supervisor)
    customer.username = "casey77"
    customer.save()
    create_token(customer, actor=None)
    audit("export", "--requester", "casey77")
    words = ["josé", "Monday", "ORD-1042", "mallory", "Casey", "casey77", "customer@example.com"]
    assert len(tables_with(*words)) >= 8

    erase("casey77")

    assert tables_with(*words) == set()
    assert other.shown == ["Look up kiwi.", "Found."]
    assert "audit_payload" in tables_with("kiwi")
    assert Refund.objects.get().amount == 9
    assert Event.objects.filter(call_id=history["waiting"].pk).last().kind == "call.cancelled"
    assert Event.objects.last().details["account"] == customer.pk
    output = audit("verify")
    assert "Of those writes, 1 lost evidence to erasure" in output
    for path in ["", "overview/", "events/", f"calls/{history['sent'].pk}/"]:
        assert browse.get(f"/audit/{path}").status_code == 200
    assert "Deleted account #" in browse.get("/audit/").text
    assert ',"yes"' in audit("export", "--format", "csv")


@pytest.mark.parametrize("talks_on", [False, True])
def test_an_erased_reviewers_words_leave_other_peoples_conversations(
    chat, model, supervisor, supervisor2, talks_on, settings
):
    settings.SAYSO_MODEL = "anthropic:claude-sonnet-5-6"
    letter = chat.propose(call("post_letter", to="ann@example.com").thinking())
    question = notes.ask(request_for(letter), "Which zebra?", actor=supervisor)
    notes.answer(question, "The usual one.", actor=chat.user)
    notes.add_note(request_for(letter), "A zebra note", actor=supervisor)
    if talks_on:
        chat.ask("Any news?", say("Not yet."))
    model.script(say("They said: no zebra mail.").thinking())
    reject(letter, supervisor, 'No "zebra"\nmail')
    with pytest.raises(ConflictError, match="Sam Supervisor"):
        vote(letter, supervisor2)
    ticket = tickets.hand_over(chat.conversation, actor=chat.user)
    tickets.reply(ticket, "Dear zebra", actor=supervisor)
    chat.ask("And?", call("get_ticket_status", ticket_id=str(ticket)), say("They call you zebra."))

    erase("supervisor")

    assert tables_with("zebra", "Sam Supervisor", '"supervisor"') == set()
    chat.ask("Thank you.", say("You are welcome."))
    assert chat.shown[-1] == "You are welcome."
    assert "verifies" in audit("verify")


def test_what_an_erased_person_did_to_others_stays_in_the_record(
    history, browse, supervisor, customer2
):
    with acting(lambda: supervisor):
        customer2.groups.add(Group.objects.get(name="Supervisors"))

    erase("supervisor")

    kept = Event.objects.filter(kind="audit.details_kept").last().details
    assert (kept["subject"], kept["kept"]) == ("customer2", {"added": ["Supervisors"]})
    timeline = browse.get(f"/audit/calls/{history['sent'].pk}/").text
    assert "<ins>Friday</ins>" in timeline
    assert "Voted to approve" in timeline
    assert tables_with("Checked the calendar") == set()

    erase("customer")

    assert tables_with("Friday") == set()
    assert "approvals: 1." in audit("verify")


@pytest.mark.parametrize(
    ("address", "typed"),
    [
        ("zoe@example.com", "zoe@example.com"),
        ("zoe@bücher.example", "zoe@xn--bcher-kva.example"),
        ("zoe@xn--bcher-kva.example", "zoe@bücher.example"),
    ],
)
def test_a_customer_record_loses_its_erased_owners_address_and_name(people, address, typed):
    known = Customer("C7", address, "Zoe Quill", as_of=date(2020, 1, 1))
    tenant_id = ensure_tenants([known, Customer(email=address)])[known.key]
    Order.objects.create(tenant_id=tenant_id, placed_on=known.as_of, total=9)

    erase(admission.admit(typed).username)
    ensure_tenants([known])

    assert tables_with(address, typed, "Quill") == set()
    assert Order.objects.get().tenant.name == "C7"


def test_an_upload_that_shows_an_erased_customer_goes_and_another_stays(admin):
    for number, address in enumerate(["zoe@example.com", "max@example.com"]):
        table = f"Order ID,Email,Status,Order date,Total\n{number},{address},sent,2026-03-01,8.00"
        file = ContentFile(table.encode(), name=f"{number}.csv")
        upload = uploads.start([file], date_order="", actor=admin)
        uploads.process(upload.pk)
        uploads.confirm(upload, actor=admin)
        uploads.process(upload.pk)

    erase(admission.admit("zoe@example.com").username)

    assert tables_with("zoe@") == set()
    assert Upload.objects.get().name == "1.csv"


def test_a_company_keeps_its_name_when_its_contact_is_erased(people):
    company = Tenant.objects.create(name="Quill Ltd", external_id="C7", email="zoe@example.com")
    admission.admit("colleague@example.com", company)

    erase(admission.admit("zoe@example.com").username)

    company.refresh_from_db()
    assert (company.name, company.email) == ("Quill Ltd", "")


def test_an_invitation_and_sessions_lose_an_erased_persons_name_and_address(admin, client, smtp):
    address = "zoe@example.com"
    terms = {"groups": [], "tenant": None, "is_admin": False, "actor": admin}
    invitations.invite(address, **terms)
    zoe = User(username="zoe77", password=make_password(PASSWORD))
    invitations.accept(invitations.invite(address, **terms), zoe)
    signed_in("zoe77")
    client.post("/accounts/code/", {"email": address})
    colleague = signed_in("supervisor")

    erase("zoe77")

    assert tables_with(address, "zoe77") == set()
    assert who(colleague) == "supervisor"


def test_expired_sessions_are_deleted(people, later, settings):
    signed_in("customer")
    later(15)

    periodic.jobs()["project.accounts.sessions.forget_expired"].run()

    assert not Session.objects.exists()


def test_an_account_that_was_merely_deleted_can_still_be_erased(customer2):
    customer2.delete()
    assert tables_with("customer2") == {"audit_payload"}

    erase("customer2")

    assert tables_with("customer2") == set()


def test_nothing_is_erased_unconfirmed_or_while_work_is_under_way_or_in_doubt(
    chat, model, world, supervisor
):
    with pytest.raises(CommandError, match="Add --yes"):
        call_command("erase", "customer")
    with pytest.raises(CommandError, match="no account"):
        erase("nobody")

    world.after = lambda: 1 / 0
    letter = chat.propose(call("post_letter", to="ann@example.com"))
    model.script(say("Unsure."))
    chat.send("Hello?")
    leases.claim(Conversation, chat.conversation.pk)
    with pytest.raises(CommandError, match="working for them"):
        erase("customer")
    approve(letter, supervisor)
    with pytest.raises(CommandError, match="unknown outcome"):
        erase("customer")

    assert User.objects.filter(username="customer").exists()
    assert not Event.objects.filter(payload__erased_by__isnull=False).exists()


def test_retention_is_off_by_default(history, later):
    later(10_000)

    retention.apply()

    assert not Event.objects.filter(kind__startswith="audit.").exists()
    assert Conversation.objects.count() == 1


def test_retention_removes_what_is_old_and_keeps_what_is_open_or_recent(
    chat, model, customer, customer2, supervisor, settings, later
):
    settings.SAYSO_RETENTION_DAYS = 3
    letter = chat.propose(call("post_letter", to="old@example.com"))
    model.script(say("Posted."))
    approve(letter, supervisor)
    tickets.close(tickets.hand_over(chat.conversation, actor=customer), actor=customer)
    OutboxMessage.objects.create(user=customer, to="old@example.com")
    waiting = Chat(customer2, model).propose(call("post_letter", to="open@example.com"))
    later(4)
    Chat(customer, model).ask("Look.", call("look_up", key="recent"), say("Found."))

    retention.apply()

    assert tables_with("old@example.com") == set()
    assert not Ticket.objects.exists()
    assert {"audit_payload", "assistant_toolcall"} <= tables_with("open@example.com")
    assert {"audit_payload", "assistant_toolcall"} <= tables_with("value of recent")
    count = Event.objects.count()
    retention.apply()
    assert Event.objects.count() == count

    model.script(say("Posted."))
    approve(waiting, supervisor)
    assert ToolCall.objects.get(pk=waiting.pk).state == "succeeded"
    output = audit("verify")
    assert "against their approvals: 2." in output
    assert "Of those writes, 1 lost evidence" in output


def test_retention_keeps_a_conversation_until_its_ticket_is_closed(chat, customer, settings, later):
    settings.SAYSO_RETENTION_DAYS = 3
    ticket = tickets.hand_over(chat.conversation, actor=customer)
    Ticket.objects.create(requester=customer, subject="From no conversation")
    later(4)

    retention.apply()
    assert Conversation.objects.exists()

    tickets.close(ticket, actor=customer)
    later(8)
    retention.apply()
    assert not Conversation.objects.exists()


def test_the_only_admin_is_not_erased(admin, customer):
    with pytest.raises(CommandError, match="would leave no admin"):
        erase("admin")
    User.objects.filter(pk=customer.pk).update(is_staff=True, is_superuser=True)
    erase("admin")
    assert User.objects.get(is_superuser=True) == customer
