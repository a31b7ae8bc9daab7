"""A call in plain words, from its row alone: never from what the model says about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string
from django.utils.functional import cached_property
from django.utils.safestring import SafeString
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from assistant.calls.gate import Standing, gate
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools import audiences, cutting, registry
from assistant.tools.description import Description
from assistant.tools.tool import Json, Kind
from project.accounts.models import User
from project.core.paths import Path, dotted
from project.core.text import scalars
from project.web import tables
from project.web.display import label, localised, path_label, text_of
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
    "no_longer_valid": _("This action changed while the request waited. Please ask again."),
    "tool_changed": _("This action changed while the request waited. Please ask again."),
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

# The key of a result under which a tool tells the model what to do next.
FOR_MODEL = "for_model"
# The keys of a result that are for people only.
TRANSLATED_FIELDS = [pgettext_lazy("field", "for_requester"), pgettext_lazy("field", "for_staff")]


@dataclass
class Card:
    call: ToolCall
    viewer: User
    standing: Standing

    @cached_property
    def action(self) -> Description:
        call = self.call
        tool = registry.get(call.tool)
        return Description(call.tool, tool, call.arguments, self.standing.facts, is_public=True)

    @property
    def picture(self) -> str:
        """A template may leave a value out, and nobody confirms what they are not shown."""
        return "" if self.standing.to_confirm else self.action.picture

    @property
    def values(self) -> list[tuple[str, SafeString]]:
        arguments = {} if self.picture else self.action.ordered_arguments
        return [(label(k), tables.table(v, self._leaf, (k,))) for k, v in arguments.items()]

    @property
    def facts(self) -> Json:
        return dict(localised(self.action.facts))

    def _leaf(self, path: Path, value: Any) -> SafeString:
        name, present = self.action.names.get(dotted(path), ""), self.action.present(path)
        context = {
            "label": path_label(path),
            "value": value,
            "name": name and gettext(name),
            "present": present,
        }
        return render_to_string("assistant/chat/_value.html", context | {"text": text_of(value)})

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
        if self.standing.to_confirm:
            return str(_("Please check this, and confirm it if it is right."))
        if self.call.corrected_at:
            return str(CORRECTED[State(self.call.state)])
        if outcome := self.call.outcome:
            return f"{outcome}."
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
        if self.call.state != State.SUCCEEDED:
            return None
        result = cutting.uncut(self.call.result_for(self.viewer))
        shown = dict(localised(audiences.without(result, (FOR_MODEL,))))
        if self.is_cut:
            del shown["truncated"]
        return shown

    @property
    def is_cut(self) -> bool:
        return bool(self.call.result.get("truncated") == cutting.TRUNCATED)

    @property
    def _error(self) -> Json:
        return self.call.error or {"code": "", "message": ""}


def cards(calls: Sequence[ToolCall], viewer: User) -> list[Card]:
    standing = gate().standing(calls)
    return [Card(call, viewer, standing[call.pk]) for call in calls]
