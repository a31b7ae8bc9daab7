"""Withdrawing an approval, and edits that need somebody else."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.db.models import F
from django.utils import timezone

from approvals import staffing
from approvals.actions.withdraw import withdraw
from approvals.models import ApprovalRequest, Requirement, Rule
from project.core.errors import ConflictError, ForbiddenError
from tests.support.driving import add_rule, approve, request_for, settle, state, vote
from tests.support.model_server import call
from tests.support.pages import words

LETTER = call("post_letter", to="Ann")


@pytest.mark.parametrize("quorum", [1, 2])
def test_an_approval_can_be_withdrawn_until_the_first_attempt(
    chat, world, supervisor, supervisor2, api, quorum
):
    add_rule(quorum=quorum)
    vote(letter := chat.propose(LETTER), supervisor)
    path = f"/approvals/{request_for(letter).pk}/withdrawal"
    assert api(supervisor2, "post", path).status_code == 409
    assert api(supervisor, "post", path).json()["votes"] == []
    settle()
    assert (state(letter), world.letters) == ("awaiting_approval", [])

    for voter in [supervisor, supervisor2][:quorum]:
        approve(letter, voter)
    with pytest.raises(ConflictError, match="too late"):
        withdraw(request_for(letter), actor=supervisor)
    assert len(world.letters) == 1
    call_command("audit", "verify")


@pytest.mark.parametrize("edited", ["Bo", "Out of the rule's reach"])
def test_a_rule_can_demand_that_someone_else_approves_an_edit(
    chat, supervisor, supervisor2, edited
):
    add_rule(("arguments.to", "one_of", "Ann, Bo"), tool="post_letter", edit_needs_another=True)
    approve(letter := chat.propose(LETTER), supervisor, arguments={"to": edited})
    with pytest.raises(ForbiddenError, match="someone else"):
        vote(letter, supervisor)
    assert state(letter) == "awaiting_approval"
    approve(letter, supervisor2)
    assert letter.state == "succeeded"


def test_that_demand_reaches_an_edit_that_was_approved_before_it(chat, supervisor):
    add_rule()
    vote(letter := chat.propose(LETTER), supervisor, arguments={"to": "Bo"})
    Rule.objects.update(edit_needs_another=True)
    settle()
    assert state(letter) == "awaiting_approval"


@pytest.fixture
def escalating(chat, finance):
    everyone = Group.objects.get(name="Supervisors")
    add_rule(approver_group=finance, escalation_group=everyone, escalate_after=timedelta(hours=1))
    return chat.propose(LETTER)


def test_an_edit_keeps_an_escalation(escalating, supervisor):
    Requirement.objects.update(escalate_at=timezone.now())
    ApprovalRequest.objects.update(
        created_at=F("created_at") - timedelta(hours=1), due_at=timezone.now()
    )
    settle()
    approve(escalating, supervisor, arguments={"to": "Bo"})
    assert escalating.state == "succeeded"


def test_too_few_until_it_escalates_is_not_said_to_expire(escalating, admin, client):
    client.force_login(admin)
    page = words(client.get(request_for(escalating).get_absolute_url()))
    assert ("enough once it escalates" in page, "will expire" in page) == (True, False)
    assert staffing.stuck() == set()


def test_a_later_rules_denial_is_named(chat, supervisor, client):
    letter = chat.propose(LETTER)
    add_rule(name="No letters", outcome="deny")
    ApprovalRequest.objects.update(due_at=timezone.now())
    settle()
    client.force_login(supervisor)
    page = words(client.get(request_for(letter).get_absolute_url()))
    assert ("Denied by the rule “No letters”" in page, "no rule matched" in page) == (True, False)
