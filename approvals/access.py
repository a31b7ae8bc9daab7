"""Who sees which requests. Pages, the API, the admin and counts all start from these."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals import quorums
from approvals.models import ApprovalRequest, Requirement, Vote
from project.accounts.models import User
from project.database import ExistsByRow


def requests(user: User) -> QuerySet[ApprovalRequest]:
    return ApprovalRequest.objects.all() if user.reads_everything else routed_to(user)


def routed_to(user: User) -> QuerySet[ApprovalRequest]:
    """What a supervisor may decide or has voted on, and what a rule approved. Never their own."""
    if not user.is_supervisor:
        return ApprovalRequest.objects.none()
    voted = Vote.objects.filter(revision__request=OuterRef("pk"), voter=user)
    theirs = Q(ExistsByRow(_asking(user))) | Q(ExistsByRow(voted)) | ~Q(approved_by_rule="")
    return ApprovalRequest.objects.filter(theirs).exclude(call__requester=user)


def may_decide(user: User, request: ApprovalRequest) -> bool:
    """Whether this person's vote counts towards one of its quorums."""
    if not user.is_supervisor or user.pk == request.call.requester_id:
        return False
    return any(quorums.counting(requirement, [user]) for requirement in request.required)


def decidable(user: User, rows: QuerySet[ApprovalRequest]) -> QuerySet[ApprovalRequest]:
    """Those of `rows` that this person may decide."""
    if not user.is_supervisor:
        return rows.none()
    return rows.filter(Exists(_asking(user))).exclude(call__requester=user)


def sees_queue(user: User) -> bool:
    return user.is_supervisor or user.reads_everything


def hears_of_pauses(user: User) -> bool:
    return user.is_staff or sees_queue(user)


def _asking(user: User) -> QuerySet[Requirement]:
    """`Requirement.accepts`, as a query."""
    groups = user.groups.all()
    accepts = (
        Q(group=None) | Q(group__in=groups) | Q(is_escalated=True, escalation_group__in=groups)
    )
    return Requirement.objects.filter(accepts, request=OuterRef("pk"))
