"""Saying what came of a call whose outcome is unknown."""

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.actions.reviewer_check import as_reviewer, cleaned
from approvals.models import ApprovalRequest, Note
from assistant.calls import states
from assistant.models.calls import State
from assistant.tools.tool import ToolError
from project.accounts.models import User
from project.core.errors import ConflictError

DONE = {"status": "done", "message": "A supervisor checked: this was done."}
NOT_DONE = ToolError("not_done", "A supervisor checked: this was not done. The user may ask anew.")


def settle(request: ApprovalRequest, *, was_done: bool, note: str, actor: User) -> None:
    """Nothing runs: doing it again takes a new request. The note is for staff and auditors."""
    with as_reviewer(request, actor, "settle"), transaction.atomic(durable=True):
        note = cleaned(note, "note", _("Say how you know, in up to %(most)s characters."))
        call = states.lock(request.call)
        if call.state != State.UNKNOWN:
            settlements = request.notes.filter(kind__in=[Note.Kind.DONE, Note.Kind.NOT_DONE])
            if earlier := settlements.first():
                message = _("%(name)s has already settled this.")
                raise ConflictError(message % {"name": earlier.author or _("Someone")})
            raise ConflictError(_("This call's outcome is not in doubt."))
        state, result = (State.SUCCEEDED, DONE) if was_done else (State.FAILED, NOT_DONE.result)
        states.move(call, state, actor=actor, result=result, note=note)
        kind = Note.Kind.DONE if was_done else Note.Kind.NOT_DONE
        request.notes.create(kind=kind, author=actor, text=note)
