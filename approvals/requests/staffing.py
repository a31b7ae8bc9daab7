"""Whether enough people exist to approve a request."""

from uuid import UUID

from django.db.models import F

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

    def available(self, requirement: Requirement, requester_id: int) -> int:
        people = self.accepted(requirement)
        return len(people) - (requester_id in people)


def stuck() -> set[UUID]:
    """The ids of pending requests that have too few eligible approvers."""
    pending = ApprovalRequest.objects.filter(state=ApprovalRequest.State.PENDING)
    oldest = pending.order_by("created_at").values("pk")[:SEARCHED]
    requirements = Requirement.objects.filter(request__in=oldest).annotate(
        requester_id=F("request__call__requester")
    )
    staff = Staff()
    return {r.request_id for r in requirements if staff.available(r, r.requester_id) < r.quorum}
