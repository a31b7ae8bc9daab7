"""What a call needs before it runs, and the order in which a step's calls do."""

import threading

import pytest
from django.contrib.auth.models import Group
from django.db import IntegrityError, transaction

from assistant import tasks
from assistant.calls import states
from assistant.chat import actions
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools import registry
from project.accounts.models import Tenant, User
from project.runtime import leases
from tests.support import tools
from tests.support.driving import approve, settle, state, together, vote
from tests.support.model_server import call
from tests.support.servers import wait_for

LETTER = call("post_letter", to="ann@example.com")


def test_an_unapproved_write_can_be_neither_claimed_nor_made_due(chat, world):
    letter = chat.propose(LETTER)

    tasks.execute(letter.pk)
    with pytest.raises(IntegrityError):
        ToolCall.objects.update(due_at=leases.after(0))

    assert (state(letter), world.letters) == ("awaiting_approval", [])


def test_a_write_marked_approved_without_a_vote_goes_back_to_review(chat, world):
    letter = chat.propose(LETTER)
    ToolCall.objects.update(state=State.APPROVED, due_at=leases.after(0))
    type(letter.request).objects.update(state="approved")

    settle()

    assert (state(letter), world.letters) == ("awaiting_approval", [])


def test_with_no_gate_no_write_runs(chat, world, settings):
    settings.SAYSO_GATE = None

    letter = chat.propose(LETTER)

    assert (letter.state, letter.error["code"], world.letters) == ("refused", "no_approvers", [])


def test_approved_writes_run_in_the_order_that_the_model_gave(chat, world, supervisor):
    chat.ask("Both.", LETTER + call("post_letter", to="bob@example.com"))
    first, second = chat.calls
    vote(second, supervisor)
    vote(first, supervisor)

    tasks.execute(second.pk)
    assert world.letters == []
    settle()

    assert [to for _, to, _ in world.letters] == ["ann@example.com", "bob@example.com"]


def test_reads_of_one_step_run_concurrently(chat, model, world):
    world.before = threading.Barrier(2, timeout=10).wait
    model.script(call("look_up", key="a") + call("look_up", key="b"))
    chat.send("Both.")

    def other_worker():
        tasks.execute(wait_for(lambda: chat.calls)[1].pk)

    together(lambda: tasks.advance(chat.conversation.pk), other_worker)

    assert [read.state for read in chat.calls] == ["succeeded", "succeeded"]


@pytest.mark.parametrize("change", ["barred", "deactivated", "moved", "removed"])
def test_permission_is_checked_again_just_before_a_write(
    chat, world, supervisor, customer2, settings, change
):
    letter = chat.propose(LETTER)
    vote(letter, supervisor)
    requester = User.objects.filter(pk=chat.user.pk)
    if change == "barred":
        world.barred.add("customer")
    elif change == "deactivated":
        requester.update(is_active=False)
    elif change == "moved":
        requester.update(tenant=customer2.tenant)
    else:
        settings.SAYSO_TOOLS = []

    settle()

    assert (state(letter), world.letters) == ("refused", [])


def test_a_tool_that_the_user_may_not_use_is_neither_offered_nor_run(chat, model, world):
    world.barred.add("customer")

    read = chat.propose(call("look_up", key="a"))

    assert "look_up" not in model.requests[0].tools
    assert (read.error["code"], world.lookups) == ("permission_denied", [])


def test_a_change_of_state_is_undone_if_its_event_cannot_be_written(chat, monkeypatch):
    letter = chat.propose(LETTER)
    monkeypatch.setattr(states, "record", lambda *args, **kwargs: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        actions.cancel(letter, actor=chat.user)

    assert (state(letter), letter.request.state) == ("awaiting_approval", "pending")


def test_a_write_has_no_arrow_that_skips_approval(chat):
    letter = chat.propose(LETTER)

    for start in [State.PROPOSED, State.AWAITING_APPROVAL]:
        letter.state = start
        with pytest.raises(states.IllegalMoveError), transaction.atomic():
            states.move(letter, State.RUNNING)


def test_the_database_refuses_unknown_for_a_call_that_never_began(chat):
    chat.propose(LETTER)

    with pytest.raises(IntegrityError):
        ToolCall.objects.update(state=State.UNKNOWN, result_json="{}")


@pytest.mark.parametrize("change", ["deactivated", "barred", "made an auditor"])
@pytest.mark.parametrize(
    ("write", "reading"), [("charge", 1), ("add_company", 1), ("add_company", 2)]
)
def test_permission_lost_while_the_facts_are_read_stops_the_write(
    chat, world, customer, supervisor, monkeypatch, write, reading, change
):
    tool = registry.get(write)
    monkeypatch.setitem(vars(tool), "permitted", tools.is_not_barred)
    asked = chat.propose(call(write, **{"amount": 5} if write == "charge" else {"name": "Acme"}))
    real, readings = tool.facts, []

    def slow_facts(context, arguments):
        readings.append(context)
        if len(readings) == reading and change == "deactivated":
            User.objects.filter(pk=customer.pk).update(is_active=False)
        elif len(readings) == reading and change == "barred":
            world.barred.add("customer")
        elif len(readings) == reading:
            customer.groups.add(Group.objects.get(name="Auditors"))
        return real(context, arguments)

    monkeypatch.setitem(vars(tool), "facts", slow_facts)
    approve(asked, supervisor)

    assert asked.error["code"] == "permission_denied"
    assert (world.charges, Tenant.objects.filter(name="Acme").count()) == ({}, 0)
