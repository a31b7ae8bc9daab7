from datetime import timedelta
from itertools import product

from django.contrib.auth.models import Group

from approvals import staffing
from approvals.models import ApprovalRequest, Requirement
from assistant.models import ToolCall
from tests.benchmarks.in_process import queries
from tests.support.copies import add_people, add_waiting
from tests.support.driving import request_for
from tests.support.model_server import call


def test_the_database_finds_the_requests_that_their_pages_call_short(
    chat, customer, supervisor, supervisor2
):
    request = request_for(chat.propose(call("post_letter", to="ann")))
    one, both = Group.objects.create(name="One"), Group.objects.create(name="Both")
    one.user_set.add(supervisor)
    both.user_set.add(supervisor, supervisor2)
    Requirement.objects.update(group=one, escalation_group=both)
    escalations = [None, request.expires_at, request.expires_at - timedelta(hours=1)]
    edits = [(None, True), (supervisor, True), (supervisor, False), (supervisor2, True)]
    verdicts = set()

    for requester, edit, at, quorum in product([customer, supervisor], edits, escalations, [1, 2]):
        ToolCall.objects.update(requester=requester)
        ApprovalRequest.objects.update(last_editor=edit[0], edit_needs_another=edit[1])
        Requirement.objects.update(escalate_at=at, quorum=quorum)
        requirement = Requirement.objects.get()
        is_short = staffing.Staff().is_ever_short(requirement.request, requirement)
        assert staffing.stuck() == ({request.pk} if is_short else set())
        verdicts.add(is_short)
    assert verdicts == {True, False}


def test_a_thousand_requests_that_are_alike_are_judged_together(chat, customer):
    request = request_for(chat.propose(call("post_letter", to="ann")))
    add_people(customer, 5)
    add_waiting(request, range(staffing.SEARCHED), people=5)
    assert staffing.stuck() == set()

    Requirement.objects.update(quorum=3)
    with queries() as seen:
        assert len(staffing.stuck()) == staffing.SEARCHED
    assert seen[-1].count('"quorum" >') == 1
