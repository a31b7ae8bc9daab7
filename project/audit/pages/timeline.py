"""Events told as a story. A kind that has no telling of its own shows all its details."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from project.audit.formats import ERASURE, Json
from project.audit.models import Event
from project.audit.people import People, Person
from project.core.text import difference
from project.web.localisation import wording

# A tone and an icon of the design system.
LOOKS = {
    "call.proposed": ("accent", "chat"),
    "call.refused": ("danger", "ban"),
    "call.awaiting_approval": ("warning", "clock"),
    "call.approved": ("info", "lock"),
    "call.rejected": ("danger", "x-circle"),
    "call.expired": ("neutral", "clock"),
    "call.cancelled": ("neutral", "ban"),
    "call.running": ("info", "play"),
    "call.succeeded": ("success", "check-circle"),
    "call.failed": ("danger", "alert"),
    "call.unknown": ("warning", "question"),
    "request.revised": ("neutral", "eye"),
    "request.confirmed": ("success", "check"),
    "request.vote_withdrawn": ("warning", "x"),
    "request.returned": ("warning", "edit"),
    "request.decision_refused": ("danger", "ban"),
    "limit.reached": ("warning", "alert"),
    "model.requested": ("neutral", "bolt"),
}
# Kept, but folded away: they matter to someone checking the record, not to the story.
TECHNICAL = [
    *["digest", "definition", "revision", "attempt", "began", "origin", "snapshot", "code"],
    "had_fresh_sign_in",
]


@dataclass
class Step:
    event: Event
    actor: Person | None
    title: str
    tone: str
    icon: str
    # Whatever the telling has not used.
    details: Json
    sentences: list[str] = field(default_factory=list)
    quote: str = ""
    changes: dict[str, Json] = field(default_factory=dict)
    sections: list[tuple[str, Json]] = field(default_factory=list)
    technical: Json = field(default_factory=dict)

    @property
    def is_bare(self) -> bool:
        parts = [self.sentences, self.quote, self.changes, self.sections]
        return not any([*parts, self.details, self.technical])

    def show(self, heading: str, name: str) -> None:
        if value := self.details.pop(name, None):
            self.sections.append((heading, value if isinstance(value, dict) else {name: value}))


class Timeline:
    def __init__(self, events: list[Event]) -> None:
        self.people = People(event.actor_id for event in events)
        # The arguments and the facts, as the story last had them.
        self.shown: Json = {}
        # What was recorded again, without the name, when its actor was erased.
        copies = [event for event in events[1:] if event.kind == "audit.details_kept"]
        self.kept = {copy.details.get("of_event"): copy.details.get("kept", {}) for copy in copies}
        self.steps = [self._step(event) for event in events if event not in copies]

    def _step(self, event: Event) -> Step:
        details = dict(event.details or self.kept.get(event.pk, {}))
        actor = self.people.get(event.actor_id, details.pop("actor", None))
        details.pop("subject", None)
        step = Step(event, actor, event.label, *LOOKS.get(event.kind, ("neutral", "info")), details)
        step.technical = {name: details.pop(name) for name in TECHNICAL if name in details}
        tellings: dict[str, Callable[[Step], None]] = {
            "call.proposed": self._proposed,
            "request.revised": self._revised,
            "request.voted": _voted,
            "model.requested": _model_request,
        }
        if details and event.kind in tellings:
            tellings[event.kind](step)
        if step.technical.get("attempt", 1) != 1:
            step.sentences.append(_("Attempt %(attempt)s.") % step.technical)
        if event.call_id:
            step.sentences += self._authority(step)
            _result(step)
        if _are_changes(details.get("changes")):
            step.changes = details.pop("changes")
        elif details.keys() >= {"old", "new"}:
            step.changes = difference(details.pop("old") or {}, details.pop("new") or {})
        if event.kind == ERASURE:
            details["events"] = ", ".join(map(str, details.get("events", [])))
        step.details = {name: value for name, value in details.items() if value not in (None, "")}
        return step

    def _proposed(self, step: Step) -> None:
        details = step.details
        step.title = _("Proposed by the model") if details.get("model") else step.title
        for name in ["name", "tool_kind", "model"]:
            if name in details:
                step.technical[name] = details.pop(name)
        if details.get("arguments") is None:
            step.sentences.append(_("The call did not pass validation."))
            step.show(_("As it was written"), "proposed")
            return
        step.sentences.append(_("The arguments passed validation."))
        if "proposed" in details:
            step.technical["as_written"] = details.pop("proposed")
        self.shown["arguments"] = details["arguments"]
        step.show(_("Arguments"), "arguments")

    def _revised(self, step: Step) -> None:
        details = step.details
        cause = details.pop("cause", "")
        if cause == "edited":
            step.title, step.tone, step.icon = _("Edited"), "accent", "edit"
        elif cause == "changed":
            step.title, step.tone = _("Shown again, since the facts or the tool changed"), "warning"
        elif cause != "proposed":
            step.title, step.tone = _("Shown again"), "warning"
        # What the story has shown already appears again only where it differs.
        for part, heading in [("arguments", _("Arguments")), ("facts", _("Facts"))]:
            before, self.shown[part] = self.shown.get(part), details.get(part, {})
            if before is None:
                step.show(heading, part)
            else:
                step.changes |= difference(before, details.pop(part, {}))
                if cause == "proposed" and not step.changes:
                    step.sentences.append(_("The arguments, exactly as proposed."))
        step.technical["totals"] = details.pop("totals", {})

    def _authority(self, step: Step) -> Iterator[str]:
        """Which rule applied, what it asked for, and who met it."""
        if rule := step.details.pop("rule", None):
            yield _("The rule “%(rule)s” decided this.") % {"rule": rule}
        if rule := step.details.pop("requester_rule", None):
            yield _("The rule “%(rule)s” leaves this to the requester.") % {"rule": rule}
        for requirement in step.details.pop("requirements", []):
            if "approvers" not in requirement:
                yield _requirement(requirement)
                continue
            names = ", ".join(str(self.people.get(pk)) for pk in requirement["approvers"])
            if rule := requirement["rule"]:
                sentence = _("Approval by %(names)s met the rule “%(rule)s”.")
                yield sentence % {"names": names, "rule": rule}
            else:
                yield _("On the approval of %(names)s.") % {"names": names}
        if expiry := step.details.pop("expires_at", None):
            step.technical["expires_at"] = expiry


def events_of_call(call_id: UUID) -> list[Event]:
    """A call's events, after the model request that made it."""
    rows = Event.objects.select_related("payload")
    events = list(rows.filter(call_id=call_id).order_by("pk"))
    if events and events[0].conversation_id:
        asked = events[0].at
        requests = rows.filter(
            kind="model.requested",
            call_id=None,
            conversation_id=events[0].conversation_id,
            at__range=(asked - timedelta(minutes=10), asked),
        )
        return [*requests.order_by("-at")[:1], *events]
    return events


def _voted(step: Step) -> None:
    if step.details.pop("decision", "") == "approve":
        step.title, step.tone, step.icon = _("Voted to approve"), "success", "check"
    else:
        step.title, step.tone, step.icon = _("Voted to reject"), "danger", "x"
    step.quote = step.details.pop("reason", "")


def _model_request(step: Step) -> None:
    figures = ["input_tokens", "cache_read_tokens", "output_tokens", "seconds", "usd", "model"]
    details = {"cache_read_tokens": 0} | step.details
    if all(name in details for name in figures):
        sentence = _(
            "%(model)s read %(input_tokens)s tokens (%(cache_read_tokens)s from its cache) and "
            "wrote %(output_tokens)s, in %(seconds)s seconds."
        )
        step.sentences.append(sentence % details)
        for name in [*figures, "cache_write_tokens", "estimated", "stop"]:
            step.technical[name] = step.details.pop(name, None)


def _result(step: Step) -> None:
    result = step.details.get("result")
    if isinstance(result, dict) and isinstance(error := result.get("error"), dict):
        step.technical["result"] = step.details.pop("result")
        # The vote before a rejection has given its reason already.
        step.quote = "" if error.get("code") == "rejected" else str(error.get("message", ""))
    step.show(_("Result"), "result")


def _requirement(requirement: Json) -> str:
    group = requirement["group"]
    values = requirement | {
        "group": wording("group", group, group) if group else _("any supervisor")
    }
    needs = ngettext(
        "Needs %(quorum)s approval from %(group)s.",
        "Needs %(quorum)s approvals from %(group)s.",
        requirement["quorum"],
    )
    if not requirement["rule"]:
        why = _("No rule asked for more.")
    elif requirement["uncertain"]:
        why = _("The rule “%(rule)s” could not be evaluated.")
    else:
        why = _("The rule “%(rule)s” says so.")
    return f"{needs} {why}" % values


def _are_changes(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(change, dict) and change.keys() == {"from", "to"} for change in value.values()
    )
