"""Who is told what, and whether it is still news."""

from approvals import access
from approvals.models import ApprovalRequest, Requirement
from approvals.notifications.topics import FOR_THE_REQUESTER, Topic
from approvals.staffing import Staff
from assistant.models.calls import State
from project.accounts.models import User
from project.runtime.models import Message


def recipients(request: ApprovalRequest, topic: Topic) -> list[User]:
    if topic in FOR_THE_REQUESTER:
        people = {request.call.requester} if request.call.conversation_id else set()
    elif topic == Topic.TOO_FEW:
        # Only they can add an approver.
        people = set(User.objects.filter(is_superuser=True).exclude(pk=request.call.requester_id))
    elif topic in (Topic.UNKNOWN, Topic.CORRECTED):
        # Where nobody was asked, any supervisor may settle it.
        asked = request.required or [Requirement()]
        people = {p for r in asked for p in access.voters(r)} - {request.call.requester}
    else:
        people = _awaited(request)
    return [person for person in people if person.is_active and person.email]


def has_too_few(request: ApprovalRequest) -> bool:
    staff = Staff()
    return any(staff.is_ever_short(request, r) for r in request.required)


def is_news(request: ApprovalRequest, topic: Topic, message: Message) -> bool:
    if message.recipient and message.recipient not in recipients(request, topic):
        return False
    if topic in FOR_THE_REQUESTER:
        conversation = request.call.conversation
        seen_at = conversation.seen_at if conversation else None
        if seen_at and seen_at >= message.created_at:
            return False
    if topic in (Topic.ENDED, Topic.CORRECTED):
        return True
    if topic == Topic.UNKNOWN:
        return request.call.state == State.UNKNOWN
    return request.is_pending and (topic != Topic.TOO_FEW or has_too_few(request))


def _awaited(request: ApprovalRequest) -> set[User]:
    """Those whose approval would bring the request nearer to running."""
    awaited: set[User] = set()
    for requirement in request.required:
        if len(given := access.approvers(request, requirement)) < requirement.quorum:
            awaited |= set(access.voters(requirement)) - set(given)
    return {person for person in awaited if person.pk not in request.barred_ids}
