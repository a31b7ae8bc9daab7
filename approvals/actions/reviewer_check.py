"""What every action of a reviewer checks: who they are, and what they wrote."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.translation import gettext as _

from approvals import access
from approvals.models import ApprovalRequest
from approvals.requests import refusals
from project.accounts.models import User
from project.core.errors import ForbiddenError, InvalidError, NotFoundError
from project.core.text import storable

MAX_REASON_CHARACTERS = 2000


@contextmanager
def as_reviewer(request: ApprovalRequest, actor: User, decision: str) -> Iterator[None]:
    """Admit only a supervisor to whom the request was routed, and record refusals."""
    with refusals.recorded(request.call, actor, decision):
        if request.call.requester_id == actor.pk:
            raise ForbiddenError(_("Someone other than the requester must decide."))
        if not access.is_routed_to(actor, request):
            if actor.reads_everything:
                raise ForbiddenError(_("This request is not yours to decide."))
            raise NotFoundError(_("Not found."))
        yield


def cleaned(text: str, field: str, problem: str, *, is_optional: bool = False) -> str:
    """`problem` is the message for too much or too little, with a place for the `most`."""
    text = storable(text).replace("\r\n", "\n").strip()
    if len(text) > MAX_REASON_CHARACTERS or not (text or is_optional):
        message = problem % {"most": MAX_REASON_CHARACTERS}
        raise InvalidError(message, fields={field: message})
    return text
