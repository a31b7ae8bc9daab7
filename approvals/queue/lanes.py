"""Reaching pending requests by their `lane`, without reading those for other tools or groups.

This only narrows a search. Who may see or decide a request is for `approvals.access` to say.
"""

from uuid import UUID

from django.db import connection
from django.db.models import Q
from django.utils.functional import cached_property

from approvals.models import ApprovalRequest
from approvals.models.requests import ANY_GROUP
from project.accounts.models import User

# One step through the index for each lane. DISTINCT would read every request.
IN_USE = """
    WITH RECURSIVE lanes(name) AS (
        SELECT MIN(lane) FROM approvals_approvalrequest WHERE lane IS NOT NULL
        UNION ALL
        SELECT (SELECT MIN(lane) FROM approvals_approvalrequest WHERE lane > name)
        FROM lanes WHERE name IS NOT NULL
    )
    SELECT name FROM lanes WHERE name IS NOT NULL
"""
RECENT_VOTES = 200
PENDING = Q(state=ApprovalRequest.State.PENDING)
# The same, for rows that are found another way: SQLite would walk the index of states instead.
NOT_CLOSED = ~Q(state__in=[s for s in ApprovalRequest.State if s != ApprovalRequest.State.PENDING])


class Lanes:
    """The lanes in use, read once for any number of one person's lists."""

    def __init__(self, user: User) -> None:
        self.user = user

    def to_decide(self, tool: str = "") -> Q:
        return self._among(self._theirs, tool)

    def to_see(self, tool: str = "") -> Q:
        if self.user.reads_everything or self._theirs == self._all:
            return self._among(self._all, tool)
        found = self._among(self._theirs, tool)
        voted = [pk for pk, lane in self._voted_elsewhere if tool in ("", lane.split()[0])]
        return found | Q(pk__in=voted) if voted else found

    def _among(self, lanes: list[str], tool: str) -> Q:
        lanes = [lane for lane in lanes if tool in ("", lane.split()[0])]
        return PENDING if lanes == self._all else Q(lane__in=lanes) & NOT_CLOSED

    @cached_property
    def _all(self) -> list[str]:
        with connection.cursor() as cursor:
            cursor.execute(IN_USE)
            return [lane for (lane,) in cursor.fetchall()]

    @cached_property
    def _theirs(self) -> list[str]:
        groups = {str(pk) for pk in [ANY_GROUP, *self.user.groups.values_list("pk", flat=True)]}
        return [lane for lane in self._all if groups.intersection(lane.split()[1:])]

    @cached_property
    def _voted_elsewhere(self) -> list[tuple[UUID, str]]:
        """An edit may have sent a request on to another group, or the voter may have left one."""
        latest = self.user.votes.order_by("-pk")[:RECENT_VOTES]
        found = latest.values_list("revision__request", "revision__request__lane")
        return [(pk, lane) for pk, lane in found if lane and lane not in self._theirs]
