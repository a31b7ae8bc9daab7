"""Whether enough people exist to approve a request."""

from copy import copy
from uuid import UUID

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
    requirements = Requirement.objects.filter(request__in=oldest).select_related("request__call")
    light = requirements.defer(
        "request__call__arguments_json", "request__call__original_arguments_json"
    )
    staff = Staff()
    return {r.request_id for r in light if staff.is_ever_short(r.request, r)}
