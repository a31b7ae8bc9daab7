"""One decision on several requests. Each stands or falls by itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.actions.decide import decide
from approvals.models import ApprovalRequest, Vote
from project.accounts.models import User
from project.core.errors import ActionError, InvalidError, NotFoundError

MAX_ITEMS = 50


@dataclass(frozen=True)
class Result:
    request_id: UUID
    refusal: ActionError | None = None


def decide_each(
    digests: Mapping[UUID, str],
    decision: Vote.Decision,
    *,
    actor: User,
    reason: str = "",
    is_fresh: bool = False,
) -> list[Result]:
    """`digests` names, for each request, the revision that the actor was shown."""
    check_size(len(digests))
    requests = ApprovalRequest.objects.select_related("call").in_bulk(digests)
    results = []
    for pk, digest in digests.items():
        try:
            if pk not in requests:
                raise NotFoundError(_("Not found."))
            decide(
                requests[pk], decision, actor=actor, digest=digest, reason=reason, is_fresh=is_fresh
            )
            results.append(Result(pk))
        except ActionError as error:
            results.append(Result(pk, error))
    return results


def check_size(count: int) -> None:
    if not 0 < count <= MAX_ITEMS:
        raise InvalidError(_("Tick between 1 and %(most)s requests.") % {"most": MAX_ITEMS})
