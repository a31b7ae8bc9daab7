"""Supervisors' edits and rejections, as cases for a person to check and keep."""

from collections.abc import Iterator

from django.db.models import F, Q

from assistant.models import Entry, ToolCall
from assistant.models.calls import State
from assistant.tools import audiences
from assistant.tools.tool import Json
from project.audit.record import record
from project.core.masking import Masker

# How many entries of the transcript before the call a draft keeps.
DEPTH = 12


def export() -> Iterator[Json]:
    is_edited = ~Q(fingerprint=F("original_fingerprint"))
    corrected = ToolCall.objects.filter(is_edited | Q(state=State.REJECTED)).exclude(step=None)
    record("drafts.exported", actor=None, count=corrected.count())
    for call in corrected.order_by("created_at").iterator():
        if draft := _draft(call):
            yield draft


def _draft(call: ToolCall) -> Json | None:
    history = list(_history(call))
    while history and "user" not in history[0]:
        del history[0]
    if not history:
        return None
    message = history.pop()["user"] if "user" in history[-1] else None
    if call.state == State.REJECTED:
        expected: Json = {"tool": None, "arguments": {}}
        note = f"Draft. {call.tool} was proposed. {call.result['error']['message']}"
    else:
        expected = {"tool": call.tool, "arguments": call.arguments}
        note = f"Draft. A supervisor edited {', '.join(call.changes)}."
    calls = ToolCall.objects.filter(conversation=call.conversation_id)
    masker = Masker(
        {value for made in calls for value in made.sensitive},
        {name for made in calls for name in made.sensitive_fields},
    )
    return masker.values({"message": message, **expected, "history": history, "note": note})


def _history(call: ToolCall) -> Iterator[Json]:
    entries = Entry.objects.filter(
        conversation=call.conversation_id,
        position__lt=call.step,
        kind__in=[Entry.Kind.USER, Entry.Kind.MODEL],
    )
    for entry in reversed(entries.order_by("-position")[:DEPTH]):
        if entry.text.strip():
            yield {"user" if entry.kind == Entry.Kind.USER else "assistant": entry.text}
        made = ToolCall.objects.filter(conversation=call.conversation_id, step=entry.position)
        for earlier in made.exclude(kind="").order_by("index"):
            result = audiences.without(earlier.result) or {"status": earlier.state}
            yield {"tool": earlier.tool, "arguments": earlier.arguments, "result": result}
