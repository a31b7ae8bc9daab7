"""Who sees a request, and who may vote on it. Everything else starts from these."""

from typing import Any

from django.db.models import Exists, IntegerField, OuterRef, Q, QuerySet, Value

from approvals.models import ApprovalRequest, Requirement, Vote
from project.accounts.models import User, supervisors
from project.core.database import ExistsByRow


def requests(user: User) -> QuerySet[ApprovalRequest]:
    return ApprovalRequest.objects.all() if user.reads_everything else routed_to(user)


def routed_to(user: User) -> QuerySet[ApprovalRequest]:
    """What a supervisor was asked, and what went ahead without staff. Never their own."""
    return _theirs(user, ~Q(approved_by_rule="") | Q(confirmed_at__isnull=False))


def put_to(user: User) -> QuerySet[ApprovalRequest]:
    """What they may decide or have voted on."""
    return _theirs(user, Q())


def may_decide(user: User, request: ApprovalRequest) -> bool:
    """Whether this person's vote counts towards one of its quorums."""
    return decidable(user, ApprovalRequest.objects.filter(pk=request.pk)).exists()


def decidable(user: User, rows: QuerySet[ApprovalRequest]) -> QuerySet[ApprovalRequest]:
    """Those of `rows` that this person may decide."""
    if not user.is_supervisor:
        return rows.none()
    return rows.filter(Exists(_asking(user))).exclude(call__requester=user)


def sees_queue(user: User) -> bool:
    return user.is_supervisor or user.reads_everything


def hears_of_pauses(user: User) -> bool:
    return user.is_staff or sees_queue(user)


def voters(requirement: Requirement) -> QuerySet[User]:
    """The supervisors whose approval counts towards it, unless it is their own request."""
    terms = supervisors().alias(
        group_id=Value(requirement.group_id, IntegerField()),
        escalation_group_id=Value(requirement.escalation_group_id, IntegerField()),
        is_escalated=Value(requirement.is_escalated),
    )
    return terms.filter(_accepts(OuterRef("pk")))


def approvers(request: ApprovalRequest, requirement: Requirement) -> list[User]:
    """Those who approved the current revision, and count towards this requirement today."""
    shown = request.current
    votes = shown.votes.filter(decision=Vote.Decision.APPROVE, digest=shown.digest)
    people = voters(requirement).exclude(pk__in=request.barred_ids)
    return list(people.filter(pk__in=votes.values("voter")).order_by("pk"))


def _theirs(user: User, besides: Q) -> QuerySet[ApprovalRequest]:
    if not user.is_supervisor:
        return ApprovalRequest.objects.none()
    voted = Vote.objects.filter(revision__request=OuterRef("pk"), voter=user)
    theirs = Q(ExistsByRow(_asking(user))) | Q(ExistsByRow(voted)) | besides
    return ApprovalRequest.objects.filter(theirs).exclude(call__requester=user)


def _asking(user: User) -> QuerySet[Requirement]:
    return Requirement.objects.filter(_accepts(user.pk), request=OuterRef("pk"))


def _accepts(user_id: Any) -> Q:
    """Whether a requirement accepts this supervisor. It is asked of either side."""
    groups = User.groups.through.objects.filter(user=user_id).values("group")
    escalated = Q(is_escalated=True, escalation_group_id__in=groups)
    return Q(group_id__isnull=True) | Q(group_id__in=groups) | escalated
