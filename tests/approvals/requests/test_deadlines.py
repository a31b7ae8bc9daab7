"""Reminding, escalating and expiring."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from approvals import access
from approvals.models import ApprovalRequest
from approvals.requests import deadlines
from project.core.errors import ConflictError
from tests.support.driving import (
    Chat,
    add_rule,
    recorded,
    request_for,
    results,
    settle,
    vote,
)
from tests.support.model_server import call

LETTER = call("post_letter", to="ann@example.com")


def test_the_deadline_is_checked_at_the_decision_and_reads_expired(chat, model, supervisor):
    letter = chat.propose(LETTER)
    ApprovalRequest.objects.update(expires_at=timezone.now())

    with pytest.raises(ConflictError, match="expired"):
        vote(letter, supervisor)
    settle()

    assert chat.calls[0].state == "expired"
    assert results(model.requests[-1])[0]["error"]["code"] == "expired"


def test_a_request_is_reminded_then_escalated_then_expired(chat, finance, supervisor, monkeypatch):
    hour, start = timedelta(hours=1), timezone.now()
    add_rule(
        approver_group=finance,
        escalation_group=Group.objects.get(name="Supervisors"),
        remind_after=hour,
        escalate_after=2 * hour,
        expire_after=3 * hour,
    )
    letter = chat.propose(LETTER)

    def after(hours):
        monkeypatch.setattr(timezone, "now", lambda: start + hours * hour)
        deadlines.enforce()
        may_decide = access.may_decide(supervisor, request_for(letter))
        return len(recorded("request.reminded")), may_decide, request_for(letter).state

    assert after(0.5) == (0, False, "pending")
    assert after(1.5) == (1, False, "pending")
    assert after(2.5) == (1, True, "pending")
    assert after(3.5)[2] == "expired"


def test_a_damaged_request_holds_up_no_other_deadline(chat, customer2, model, caplog):
    damaged = request_for(chat.propose(LETTER))
    sound = Chat(customer2, model).propose(LETTER)
    now = timezone.now()
    ApprovalRequest.objects.update(expires_at=now, due_at=now)
    ApprovalRequest.objects.filter(pk=damaged.pk).update(revision=None, due_at=damaged.created_at)

    deadlines.enforce()

    damaged.refresh_from_db()
    assert request_for(sound).state == "expired"
    assert damaged.due_at > timezone.now()
    assert str(damaged.pk) in caplog.text
