"""What `after_restore` makes of each thing that a backup can catch halfway."""

from io import StringIO

import pytest
from django.core.management import call_command

from approvals.actions import write_pause
from approvals.actions.settle_unknown import settle as settle_unknown
from assistant.calls import execution
from assistant.models import ToolCall
from assistant.tools import registry
from project.audit.models import Event
from project.audit.verification import live
from project.runtime import leases
from tests.support.driving import add_rule, approve, hurry, request_for, settle, vote
from tests.support.model_server import call, say

OUTSIDE = [call("post_letter", to="Ann"), call("charge", amount="5")]


def restore_and_start():
    call_command("after_restore", stdout=StringIO())
    write_pause.resume(actor=None)
    hurry()
    settle()


@pytest.mark.parametrize("write", OUTSIDE, ids=["no key", "idempotency key"])
@pytest.mark.parametrize("state", ["awaiting_approval", "approved", "running"])
def test_an_unfinished_outside_write_becomes_unknown_and_never_runs(
    chat, supervisor, world, api, write, state
):
    made = chat.propose(write)
    if state != "awaiting_approval":
        vote(made, supervisor)
    if state == "running":
        tool, claimed = registry.all_tools()[made.tool], leases.claim(ToolCall, made.pk)
        execution._start(claimed, tool)
    assert chat.calls[0].state == state

    restore_and_start()
    assert [c.state for c in chat.calls] == ["unknown"]
    assert (world.letters, world.charge_tries, chat.state) == ([], [], "idle")
    assert api(supervisor, "get", "/approvals?state=pending").json()["items"] == []
    assert len(api(supervisor, "get", "/approvals?state=unknown").json()["items"]) == 1


def test_a_write_to_this_database_was_undone_with_it_and_so_runs(chat, supervisor):
    vote(chat.propose(call("add_company", name="Again")), supervisor)
    restore_and_start()
    assert [c.state for c in chat.calls] == ["succeeded"]


def test_a_message_in_the_backup_is_answered_but_leads_to_no_outside_write(chat, model, world):
    add_rule(tool="post_letter", outcome="automatic")
    chat.send("Write to Ann")
    model.script(call("post_letter", to="Ann"), say("Please check."))
    restore_and_start()
    assert [c.error["code"] for c in chat.calls] == ["restored"]
    assert (world.letters, chat.shown[-1]) == ([], "Please check.")

    chat.ask("It never came. Write to Ann", call("post_letter", to="Ann"))
    assert len(world.letters) == 1


def test_settling_an_unknown_write_does_not_let_the_model_replay_the_next(chat, supervisor, model):
    made = chat.propose(call("post_letter", to="Ann"), "Write to Ann, and then to Bob")
    restore_and_start()
    model.script(call("post_letter", to="Bob"))
    settle_unknown(request_for(made), was_done=True, note="Ann has it.", actor=supervisor)
    settle()
    assert [c.state for c in chat.calls] == ["succeeded", "refused"]
    report = live.verify([], [])
    assert report.problems == []
    assert any("A backup was restored" in warning for warning in report.warnings)


def test_writes_stay_paused_and_everyone_is_signed_out(chat, customer, supervisor, client):
    client.force_login(customer)
    call_command("after_restore", stdout=StringIO())
    made = chat.propose(call("add_company", name="Later"))
    approve(made, supervisor)
    assert (made.state, made.held) == ("approved", True)
    assert client.get("/").status_code == 302
    assert Event.objects.filter(kind="site.restored").count() == 1
