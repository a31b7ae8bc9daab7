"""The call log's index. The sealer keeps it, and verification works it out again to compare."""

from datetime import datetime
from typing import Any

from django.utils.translation import gettext_lazy as _

from project.audit.models import CallSummary, Event, read_payload
from project.core.text import storable

STATES = {
    "proposed": _("Proposed"),
    "awaiting_approval": _("Awaiting approval"),
    "approved": _("Approved"),
    "running": _("Running"),
    "succeeded": _("Succeeded"),
    "failed": _("Failed"),
    "unknown": _("Outcome unknown"),
    "rejected": _("Rejected"),
    "refused": _("Refused"),
    "expired": _("Expired"),
    "cancelled": _("Cancelled"),
}
UNFINISHED = {"proposed", "awaiting_approval", "approved", "running"}
ERRORS = {"failed", "unknown"}
STATE_AFTER = {f"call.{state}": state for state in STATES}
# The fields that `changes` takes from a payload. Once it is erased, they cannot be checked.
FROM_DETAILS = {
    "call.proposed": ["is_write", "model"],
    "call.awaiting_approval": ["is_automatic"],
    "call.approved": ["is_automatic"],
}


def changes(
    kind: str, at: datetime, tool: str, actor_id: int | None, details: dict[str, Any]
) -> dict[str, Any]:
    """The fields of its call's summary that an event sets."""
    if not (state := STATE_AFTER.get(kind)):
        return {}
    fields: dict[str, Any] = {"state": state, "outcome": "" if state in UNFINISHED else state}
    if state == "proposed":
        fields |= {
            "at": at,
            "tool": tool,
            "requester_id": actor_id,
            "is_write": details.get("tool_kind") == "write",
            # Whatever a damaged payload holds, it must not stop the sealer.
            "model": storable(str(details.get("model", "")))[:300],
            "is_automatic": False,
        }
    elif state in ("awaiting_approval", "approved") and "digest" in details:
        fields["is_automatic"] = "rule" in details
    return fields


def is_final(before: str | None, state: str, actor_id: int | None) -> bool:
    """Whether no state can follow. A late result may yet overturn what a person settled."""
    is_settled = before == "unknown" and actor_id is not None
    return state not in {*UNFINISHED, "unknown"} and not is_settled


def note(event_ids: list[int]) -> None:
    """Bring the summaries up to these events. Noting a call's latest events again does no harm."""
    moves = Event.objects.filter(pk__in=event_ids, kind__in=STATE_AFTER).exclude(call_id=None)
    columns = ["call_id", "kind", "at", "tool", "actor_id", "payload__text"]
    rows = list(moves.order_by("pk").values_list(*columns))
    calls = CallSummary.objects.in_bulk({row[0] for row in rows})
    for call_id, kind, at, tool, actor_id, text in rows:
        fields = changes(kind, at, tool, actor_id, read_payload(text))
        if kind == "call.proposed":
            calls.setdefault(call_id, CallSummary(id=call_id, **fields))
        elif call_id in calls:
            vars(calls[call_id]).update(fields)
    CallSummary.objects.bulk_create(
        calls.values(),
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["state", "outcome", "is_automatic"],
    )
