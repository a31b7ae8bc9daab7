"""Who is told what, and whether it is still news."""

from approvals import quorums
from approvals.models import ApprovalRequest, Notification, Requirement
from assistant.models.calls import State
from project.accounts.models import User

Kind = Notification.Kind


def recipients(request: ApprovalRequest, kind: str) -> list[User]:
    if kind in (Kind.QUESTION, Kind.ENDED):
        people = [request.call.requester] if request.call.conversation_id else []
    elif kind == Kind.TOO_FEW:
        # Only they can add an approver.
        people = list(User.objects.filter(is_superuser=True).exclude(pk=request.call.requester_id))
    elif kind in (Kind.UNKNOWN, Kind.CORRECTED) and request.approved_by_rule:
        people = list(quorums.eligible(request))
    elif kind in (Kind.UNKNOWN, Kind.CORRECTED):
        people = _counting(request, request.required)
    else:
        people = _awaited(request)
    return [person for person in people if person.is_active and person.email]


def has_too_few(request: ApprovalRequest) -> bool:
    people = list(quorums.eligible(request))
    return any(len(quorums.counting(r, people)) < r.quorum for r in request.required)


def is_news(notification: Notification) -> bool:
    """Asked just before sending: people are not told of what has been dealt with since."""
    request, kind, person = notification.request, notification.kind, notification.recipient
    if notification.channel == Notification.Channel.WEBHOOK:
        return True
    if person and person not in recipients(request, kind):
        return False
    if kind in (Kind.QUESTION, Kind.ENDED):
        conversation = request.call.conversation
        seen_at = conversation.seen_at if conversation else None
        if seen_at and seen_at >= notification.created_at:
            return False
    if kind in (Kind.ENDED, Kind.CORRECTED):
        return True
    if kind == Kind.UNKNOWN:
        return request.call.state == State.UNKNOWN
    is_pending = request.state == ApprovalRequest.State.PENDING
    return is_pending and (kind != Kind.TOO_FEW or has_too_few(request))


def _awaited(request: ApprovalRequest) -> list[User]:
    """Those whose approval would bring the request nearer to running."""
    approvers = quorums.approvers(request)
    unmet = [r for r in request.required if len(quorums.counting(r, approvers)) < r.quorum]
    return [person for person in _counting(request, unmet) if person not in approvers]


def _counting(request: ApprovalRequest, requirements: list[Requirement]) -> list[User]:
    people = quorums.eligible(request)
    return [p for p in people if any(quorums.counting(r, [p]) for r in requirements)]
