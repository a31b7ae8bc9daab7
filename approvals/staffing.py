"""Whether enough people exist to approve a request."""

from copy import copy
from uuid import UUID

from django.db.models import BooleanField, Case, ExpressionWrapper, F, Q, When
from django.db.models.expressions import Combinable

from approvals import access
from approvals.models import ApprovalRequest, Requirement

# A request that nobody can approve soon becomes one of the oldest, so only those are searched.
SEARCHED = 1000


class Staff:
    """Today's supervisors, read once for any number of requests."""

    def __init__(self) -> None:
        self._accepted: dict[tuple[object, ...], set[int]] = {}

    def accepted(self, requirement: Requirement) -> set[int]:
        """The ids of those whose approval counts towards it."""
        key = (requirement.group_id, requirement.is_escalated, requirement.escalation_group_id)
        if key not in self._accepted:
            self._accepted[key] = set(access.voters(requirement).values_list("pk", flat=True))
        return self._accepted[key]

    def available(self, request: ApprovalRequest, requirement: Requirement) -> int:
        return len(self.accepted(requirement) - request.barred_ids)

    def is_ever_short(self, request: ApprovalRequest, requirement: Requirement) -> bool:
        """Whether there are too few even after an escalation that is still to come."""
        at_last = copy(requirement)
        at_last.is_escalated |= (requirement.escalate_at or request.expires_at) < request.expires_at
        return self.available(request, at_last) < requirement.quorum


def stuck() -> set[UUID]:
    """The ids of pending requests that have too few eligible approvers."""
    pending = ApprovalRequest.objects.filter(state=ApprovalRequest.State.PENDING)
    oldest = pending.order_by("created_at").values("pk")[:SEARCHED]
    will_escalate = Q(escalate_at__isnull=False, escalate_at__lt=F("request__expires_at"))
    # Their default order would make every one distinct below.
    unordered = Requirement.objects.filter(request__in=oldest).order_by()
    requirements = unordered.annotate(
        at_last=ExpressionWrapper(Q(is_escalated=True) | will_escalate, BooleanField())
    )
    staff, is_short = Staff(), Q(pk__in=[])
    kinds = requirements.values_list("group_id", "escalation_group_id", "at_last").distinct()
    for group_id, escalation_group_id, at_last in kinds:
        groups = {"group_id": group_id, "escalation_group_id": escalation_group_id}
        accepted = staff.accepted(Requirement(**groups, is_escalated=at_last))
        available = len(accepted) - _barred_among(accepted)
        is_short |= Q(**groups, at_last=at_last, quorum__gt=available)
    # Outside a CASE, SQLite would start from the group, and read all its requirements.
    short = requirements.filter(Case(When(is_short, then=True), default=False))
    return set(short.values_list("request_id", flat=True))


def _barred_among(ids: set[int]) -> Combinable:
    """How many of a requirement's `request.barred_ids` are among these."""
    requester = Q(request__call__requester__in=ids)
    editor = Q(request__edit_needs_another=True, request__last_editor__in=ids)
    editor &= ~Q(request__last_editor=F("request__call__requester"))
    return Case(When(requester, then=1), default=0) + Case(When(editor, then=1), default=0)
