"""A call in plain words, from its row alone: never from what the model says about it."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools.tool import Json, Kind
from project.core.text import scalars
from project.web.localisation import wording

NOT_YET = [State.PROPOSED, State.AWAITING_APPROVAL]
NEVER = [State.REFUSED, State.REJECTED, State.EXPIRED, State.CANCELLED, State.FAILED]

HELD = _("Approved, but actions are paused for now. It will go ahead when they resume.")
BY_STATE = {
    State.PROPOSED: _("This is being checked."),
    State.REFUSED: _("This could not go ahead."),
    State.AWAITING_APPROVAL: _("Waiting for a supervisor to approve this."),
    State.APPROVED: _("Approved, and about to be carried out."),
    State.REJECTED: _("A supervisor rejected this."),
    State.EXPIRED: _("This request ran out of time."),
    State.CANCELLED: _("This request was cancelled."),
    State.RUNNING: _("Approved, and being carried out now."),
    State.SUCCEEDED: _("Approved and done."),
    State.FAILED: _("This was approved, but it failed."),
    State.UNKNOWN: _(
        "We cannot tell yet whether this went through. A supervisor will check, "
        "and it will not be repeated meanwhile."
    ),
}
CORRECTED = {
    State.SUCCEEDED: _("This went through after all. There is no need to ask for it again."),
    State.FAILED: _("We said that this was done, but it has turned out to have failed."),
}
# The application's own errors are worded for the model. These say the same to a person.
BY_ERROR = {
    "already_cancelled": _("The same request had just been cancelled."),
    "already_done": _("The same action had just been done, so it was not repeated."),
    "already_rejected": _("The same request had just been rejected."),
    "denied": _("A rule does not allow this."),
    "duplicate": _("The same request is already open."),
    "invalid_arguments": _("The assistant got the details wrong."),
    "no_approvers": _("Nobody is available to approve this."),
    "not_done": _("A supervisor checked, and found that this did not go through."),
    "permission_denied": _("This account is not allowed to do this."),
    "truncated": _("The assistant's request was cut off."),
    "unknown_tool": _("The assistant asked for something that it cannot do here."),
}

# These are shown as the model reads them, unless the reader's language has words for the code.
TRANSLATED_ERRORS = [
    pgettext_lazy("error", "interrupted"),
    pgettext_lazy("error", "limit_reached"),
    pgettext_lazy("error", "restored"),
    pgettext_lazy("error", "timeout"),
    pgettext_lazy("error", "tool_error"),
]


@dataclass(frozen=True)
class Card:
    call: ToolCall

    @property
    def is_write(self) -> bool:
        return self.call.kind == Kind.WRITE

    @property
    def gist(self) -> str:
        return ", ".join(scalars(self.call.arguments))

    @property
    def status(self) -> str:
        if self.call.held:
            return str(HELD)
        if self.call.corrected_at:
            return str(CORRECTED[State(self.call.state)])
        return str(BY_ERROR.get(self._error["code"]) or BY_STATE[State(self.call.state)])

    @property
    def verdict(self) -> str:
        """For a write that has had no effect, a sentence that leaves no doubt of it."""
        sends = self.call.tool.startswith("send_")
        if self.call.state in NOT_YET:
            return str(_("It has not been sent yet.") if sends else _("It has not been done yet."))
        if self.call.state in NEVER and self._error["code"] != "already_done":
            return str(_("It was not sent.") if sends else _("It was not done."))
        return ""

    @property
    def reason(self) -> str:
        """The reviewer's words, or the tool's own."""
        if self.call.state in (State.REJECTED, State.UNKNOWN):
            return str(self._error.get("reason", ""))
        is_tools_own = self._error["code"] not in BY_ERROR
        went_wrong = self.call.state in (State.REFUSED, State.FAILED)
        return self.problem if is_tools_own and went_wrong else ""

    @property
    def problem(self) -> str:
        """Why a read gave no result."""
        code, message = self._error["code"], self._error["message"]
        return str(BY_ERROR.get(code) or wording("error", code, message))

    @property
    def result(self) -> Json | None:
        return _with_statuses(self.call.result) if self.call.state == State.SUCCEEDED else None

    @property
    def _error(self) -> Json:
        return self.call.error or {"code": "", "message": ""}


def _with_statuses(result: Json) -> Json:
    """With its status, and that of each record that it lists, in the reader's language."""

    def worded(record: Any) -> Any:
        if isinstance(record, dict) and isinstance(status := record.get("status"), str):
            return record | {"status": wording("status", status.lower(), status)}
        return record

    return {
        name: list(map(worded, value)) if isinstance(value, list) else value
        for name, value in worded(result).items()
    }
