"""Holding every write that has not begun."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from approvals.actions import write_pause
from approvals.models import ApprovalRequest, WritePause
from assistant.calls import wake
from assistant.chat import actions
from project.core.errors import ForbiddenError
from tests.support.driving import (
    Chat,
    approve,
    hurry,
    recorded,
    settle,
    vote,
)
from tests.support.model_server import call, say

LETTER = call("post_letter", to="ann@example.com")


def test_the_stop_switch_holds_writes_but_not_chat_or_reads(chat, model, world, supervisor):
    letter = chat.propose(LETTER)
    call_command("writes", "pause")

    approve(letter, supervisor)
    assert (letter.state, letter.held, chat.state) == ("approved", True, "waiting")
    chat.ask("Look.", call("look_up", key="a"), say("Found."))
    assert (chat.shown[-1], world.letters) == ("Found.", [])

    call_command("writes", "resume")
    settle()
    assert (
        len(world.letters) == len(recorded("writes.paused")) == len(recorded("writes.resumed")) == 1
    )


def test_resuming_survives_a_held_write_that_ends_meanwhile(
    chat, customer2, model, supervisor, monkeypatch
):
    first, second = chat.propose(LETTER), Chat(customer2, model).propose(LETTER)
    write_pause.pause(actor=None)
    approve(first, supervisor)
    approve(second, supervisor)
    monkeypatch.setattr(wake, "action_worker", lambda pk: actions.cancel(second, actor=customer2))

    assert write_pause.resume(actor=None)

    second.refresh_from_db()
    assert (second.state, second.due_at) == ("cancelled", None)


def test_a_write_behind_a_held_one_is_held_too(chat, world, supervisor, admin):
    chat.ask("Both.", LETTER + call("post_letter", to="bob@example.com"))
    write_pause.pause(actor=admin)
    for letter in chat.calls:
        approve(letter, supervisor)
    assert ([letter.held for letter in chat.calls], chat.state) == ([True, True], "waiting")

    write_pause.resume(actor=admin)
    settle()

    assert [to for _, to, _ in world.letters] == ["ann@example.com", "bob@example.com"]


@pytest.mark.parametrize("facts_change", [False, True])
def test_the_deadline_of_approved_work_stands_still_during_a_pause(
    chat, world, supervisor, admin, facts_change
):
    charge = chat.propose(call("charge", amount=5))
    write_pause.pause(actor=admin)
    approve(charge, supervisor)
    long_ago = timezone.now() - timedelta(days=30)
    WritePause.objects.update(paused_at=long_ago)
    ApprovalRequest.objects.update(
        created_at=long_ago, closed_at=long_ago, expires_at=long_ago + timedelta(days=7)
    )
    world.balance += facts_change
    hurry()
    settle()

    write_pause.resume(actor=admin)
    settle()
    if facts_change:
        approve(charge, supervisor)

    assert (chat.calls[0].state, len(world.charges)) == ("succeeded", 1)


def test_a_pause_revives_nothing_that_was_overdue_before_it(chat, world, supervisor, admin):
    vote(chat.propose(LETTER), supervisor)
    ApprovalRequest.objects.update(expires_at=timezone.now())

    write_pause.pause(actor=admin)
    write_pause.resume(actor=admin)
    settle()

    assert (chat.calls[0].state, world.letters) == ("expired", [])


def test_only_admins_work_the_stop_switch(supervisor):
    with pytest.raises(ForbiddenError):
        write_pause.pause(actor=supervisor)
