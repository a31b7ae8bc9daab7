"""The call log's index. `record` keeps it, and verification works it out again to compare."""

from datetime import datetime
from typing import Any

from django.utils.translation import gettext_lazy as _

from project.audit.models import CallSummary, Event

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
            "model": details.get("model", ""),
            "is_automatic": False,
        }
    elif state in ("awaiting_approval", "approved") and "digest" in details:
        fields["is_automatic"] = "rule" in details
    return fields


def is_final(before: str | None, state: str, actor_id: int | None) -> bool:
    """Whether no state can follow. A late result may yet overturn what a person settled."""
    is_settled = before == "unknown" and actor_id is not None
    return state not in {*UNFINISHED, "unknown"} and not is_settled


def note(event: Event, details: dict[str, Any]) -> None:
    fields = changes(event.kind, event.at, event.tool, event.actor_id, details)
    if event.call_id is None or not fields:
        return
    if event.kind == "call.proposed":
        CallSummary.objects.create(id=event.call_id, **fields)
    else:
        CallSummary.objects.filter(pk=event.call_id).update(**fields)
