"""Who sees a request, and who may vote on it. Everything else starts from these."""

from typing import Any

from django.db.models import Exists, IntegerField, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Cast

from approvals.models import ApprovalRequest, Requirement, Vote
from project.accounts.models import User, supervisors
from project.core.database import ExistsByRow
from project.core.statements import prepared

WITHOUT_STAFF = ~Q(approved_by_rule="") | Q(confirmed_at__isnull=False)


def requests(user: User) -> QuerySet[ApprovalRequest]:
    return ApprovalRequest.objects.all() if user.reads_everything else routed_to(user)


def routed_to(user: User) -> QuerySet[ApprovalRequest]:
    """What a supervisor was asked, and what went ahead without staff. Never their own."""
    return _theirs(user.pk, WITHOUT_STAFF) if user.is_supervisor else ApprovalRequest.objects.none()


def is_routed_to(user: User, request: ApprovalRequest) -> bool:
    return user.is_supervisor and bool(_routed(user.pk, request.pk))


def put_to(user: User) -> QuerySet[ApprovalRequest]:
    """What they may decide or have voted on."""
    return _theirs(user.pk, Q()) if user.is_supervisor else ApprovalRequest.objects.none()


def may_decide(user: User, request: ApprovalRequest) -> bool:
    """Whether this person's vote counts towards one of its quorums."""
    return user.is_supervisor and bool(_one_decidable(user.pk, request.pk))


def decidable(user: User, rows: QuerySet[ApprovalRequest]) -> QuerySet[ApprovalRequest]:
    """Those of `rows` that this person may decide."""
    return _decidable(user.pk, rows) if user.is_supervisor else rows.none()


def sees_queue(user: User) -> bool:
    return user.is_supervisor or user.reads_everything


def hears_of_pauses(user: User) -> bool:
    return user.is_staff or sees_queue(user)


def voters(requirement: Requirement) -> QuerySet[User]:
    """The supervisors whose approval counts towards it, unless it is their own request."""
    return _voters(
        Value(requirement.group_id, IntegerField()),
        Value(requirement.escalation_group_id, IntegerField()),
        Value(requirement.is_escalated),
    )


def approvers(request: ApprovalRequest, requirement: Requirement) -> list[User]:
    """Those who approved the current revision, and count towards this requirement today."""
    terms = requirement.group_id, requirement.escalation_group_id, requirement.is_escalated
    people = _approvers(request.current.pk, request.current.digest, *terms)
    return [person for person in people if person.pk not in request.barred_ids]


def has_voted(user: User, request: ApprovalRequest) -> bool:
    return bool(_vote_of(user.pk, request.current.pk))


@prepared
def _vote_of(user_id: Any, revision_id: Any) -> QuerySet[Vote, Any]:
    return Vote.objects.filter(voter=user_id, revision=revision_id).values_list("pk")


@prepared
def _approvers(revision_id: Any, digest: Any, *terms: Any) -> QuerySet[User]:
    votes = Vote.objects.filter(revision=revision_id, decision=Vote.Decision.APPROVE, digest=digest)
    return _voters(*terms).filter(pk__in=votes.values("voter")).order_by("pk")


def _voters(group_id: Any, escalation_group_id: Any, is_escalated: Any) -> QuerySet[User]:
    terms = supervisors().alias(
        group_id=Cast(group_id, IntegerField()),
        escalation_group_id=escalation_group_id,
        is_escalated=is_escalated,
    )
    return terms.filter(_accepts(OuterRef("pk")))


@prepared
def _routed(user_id: Any, request_id: Any) -> QuerySet[ApprovalRequest, Any]:
    return _theirs(user_id, WITHOUT_STAFF).filter(pk=request_id).values_list("pk")


def _theirs(user_id: Any, besides: Q) -> QuerySet[ApprovalRequest]:
    voted = Vote.objects.filter(revision__request=OuterRef("pk"), voter=user_id)
    theirs = Q(ExistsByRow(_asking(user_id))) | Q(ExistsByRow(voted)) | besides
    return ApprovalRequest.objects.filter(theirs).exclude(call__requester=user_id)


@prepared
def _one_decidable(user_id: Any, request_id: Any) -> QuerySet[ApprovalRequest, Any]:
    return _decidable(user_id, ApprovalRequest.objects.filter(pk=request_id)).values_list("pk")


def _decidable(user_id: Any, rows: QuerySet[ApprovalRequest]) -> QuerySet[ApprovalRequest]:
    return rows.filter(Exists(_asking(user_id))).exclude(call__requester=user_id)


def _asking(user_id: Any) -> QuerySet[Requirement]:
    return Requirement.objects.filter(_accepts(user_id), request=OuterRef("pk"))


def _accepts(user_id: Any) -> Q:
    """Whether a requirement accepts this supervisor. It is asked of either side."""
    groups = User.groups.through.objects.filter(user=user_id).values("group")
    escalated = Q(is_escalated=True, escalation_group_id__in=groups)
    return Q(group_id__isnull=True) | Q(group_id__in=groups) | escalated
