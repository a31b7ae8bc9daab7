"""Taking back one's approval, until the write is first attempted."""

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.actions.reviewer_check import as_reviewer
from approvals.models import ApprovalRequest, Vote
from approvals.requests import lifecycle, quorums
from approvals.rules.routing import Route
from assistant.calls import states
from assistant.tools import registry
from project.accounts.models import User
from project.core.errors import ConflictError


def withdraw(request: ApprovalRequest, *, actor: User) -> None:
    with as_reviewer(request, actor, "withdraw"), transaction.atomic(durable=True):
        locked = lifecycle.lock(request)
        call, shown = locked.call, locked.current
        if not call.can_be_cancelled or call.started_at:
            raise ConflictError(_("It is too late to withdraw an approval of this request."))
        if not shown.votes.filter(voter=actor, decision=Vote.Decision.APPROVE).delete()[0]:
            raise ConflictError(_("You have no approval here to withdraw."))
        states.record_call(call, "request.vote_withdrawn", actor=actor, digest=shown.digest)
        if locked.state == ApprovalRequest.State.APPROVED and not quorums.evidence(locked):
            tool = registry.get(call.tool)
            lifecycle.ask_people(locked, lifecycle.todays_route(locked, tool) if tool else Route())
        lifecycle.announce(locked)
