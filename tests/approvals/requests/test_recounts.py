"""Votes that come to meet a quorum without anybody voting again."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from approvals.models import ApprovalRequest, Requirement
from project.accounts.models import User
from tests.support.driving import add_rule, approve, settle, state
from tests.support.model_server import call

LETTER = call("post_letter", to="ann@example.com")


@pytest.fixture
def half_approved(chat, finance, supervisor):
    supervisors = Group.objects.get(name="Supervisors")
    add_rule(approver_group=supervisors)
    add_rule(
        approver_group=finance, escalate_after=timedelta(hours=1), escalation_group=supervisors
    )
    approve(letter := chat.propose(LETTER), supervisor)
    assert letter.state == "awaiting_approval"
    return letter


def test_after_an_escalation(half_approved, world):
    Requirement.objects.exclude(escalate_at=None).update(escalate_at=timezone.now())
    ApprovalRequest.objects.update(due_at=timezone.now())
    settle()
    assert (state(half_approved), len(world.letters)) == ("succeeded", 1)


@pytest.mark.parametrize("side", ["person", "group"])
def test_after_the_voter_joins_the_group(half_approved, finance, supervisor, side):
    supervisor.groups.add(finance) if side == "person" else finance.user_set.add(supervisor)
    settle()
    assert state(half_approved) == "succeeded"


def test_after_the_voter_is_reactivated(half_approved, supervisor, accountant):
    User.objects.filter(pk=supervisor.pk).update(is_active=False)
    approve(half_approved, accountant)
    assert half_approved.state == "awaiting_approval"
    User.objects.filter(pk=supervisor.pk).update(is_active=True)
    settle()
    assert state(half_approved) == "succeeded"


def test_somebody_elses_new_group_approves_nothing(half_approved, finance, supervisor2):
    finance.user_set.add(supervisor2)
    settle()
    assert state(half_approved) == "awaiting_approval"
