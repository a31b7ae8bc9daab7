"""Refunds through Stripe under restores, retention, erasure and changed settings."""

import runpy
from pathlib import Path

import pytest
from django.utils import timezone

from approvals.actions import write_pause
from approvals.actions.after_restore import after_restore
from assistant.helpdesk import erasure
from assistant.helpdesk.models import Refund
from assistant.helpdesk.paying import sdk
from assistant.tools import registry
from project.runtime import periodic
from tests.assistant.helpdesk.paying.steps import books, status, work
from tests.support.driving import Chat, approve, settle
from tests.support.model_server import call


@pytest.mark.parametrize(
    ("was_sent", "ending"), [(True, "paid"), (False, "approved, not yet paid")]
)
def test_after_a_restore_it_is_only_looked_up(stripe, asked, was_sent, ending):
    if was_sent:
        stripe.refund("pi_lamp", 2000, {sdk.CALL: str(asked.pk)})
    after_restore()
    write_pause.resume(actor=None)
    work()
    assert (status(asked), stripe.posts) == (ending, [])
    assert Refund.objects.get().order.refunded() == 20


def test_a_restored_request_finds_the_refund_that_it_made(stripe, ask, supervisor):
    asked = ask(20)
    stripe.refund("pi_lamp", 1500, {sdk.CALL: str(asked.pk)})
    after_restore()
    write_pause.resume(actor=None)
    approve(asked, supervisor)
    work()
    assert (status(asked), asked.result["refund"], stripe.posts) == ("paid", "15.00 USD", [])


def test_a_message_in_the_backup_is_not_paid_twice(stripe, customer, model, supervisor):
    chat = Chat(customer, model)
    chat.send("Refund me")
    # After the backup it was answered, by a call that the restore has lost.
    stripe.refund("pi_lamp", 2000, {sdk.CALL: "a lost call"})
    after_restore()
    write_pause.resume(actor=None)
    model.script(call("issue_refund", order_id="ORD-1042", amount=20, reason="Broken"))
    settle()
    chat.send("Any news?")
    approve(chat.calls[0], supervisor)
    work()
    assert (books(stripe), Refund.objects.get().can_be_taken_over) == ([2000], True)

    again = call("issue_refund", order_id="ORD-1042", amount=5, reason="Late")
    approve(chat.propose(again), supervisor)
    work()
    assert books(stripe) == [2000, 500]


def test_retention_keeps_its_conversation_and_erasure_leaves_the_debt(stripe, asked):
    assert {"pk": asked.conversation_id} in erasure.erase_old(timezone.now())
    asked.conversation.delete()
    work()
    assert (books(stripe), Refund.objects.get().status) == ([2000], "paid")


def test_it_is_swept_and_listed_after_its_part_is_switched_off(
    stripe, asked, supervisor, client, settings, monkeypatch
):
    settings.SAYSO_HELPDESK, jobs = ["tickets"], {}
    monkeypatch.setattr(periodic, "every", lambda seconds, job, name="": jobs.update({job: name}))
    tasks = runpy.run_path(str(Path(erasure.__file__).with_name("tasks.py")))
    assert tasks["sweep_refunds"] in jobs
    urls = runpy.run_path(str(Path(erasure.__file__).with_name("urls.py")))["urlpatterns"]
    assert {"refunds", "pay", "pay_by_hand"} <= {url.name for url in urls}
    client.force_login(supervisor)
    assert 'href="/helpdesk/refunds/"' in client.get("/helpdesk/").text
    assert "20.00 USD" in client.get("/helpdesk/refunds/").text

    settings.SAYSO_TOOLS = []
    assert registry.get("issue_refund") is None
    work()
    assert (books(stripe), status(asked)) == ([2000], "paid")
