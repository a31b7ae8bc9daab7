"""Did every write that ran have the approvals that its rule required, for what was shown?"""

from dataclasses import dataclass, field

from project.audit.formats import Entry, Json
from project.audit.index import STATE_AFTER, is_final
from project.audit.models import read_payload
from project.audit.verification.report import Report

EVIDENCE = {
    *STATE_AFTER,
    *["request.revised", "request.rerouted"],
    *["request.voted", "request.vote_withdrawn", "request.confirmed"],
}


@dataclass(slots=True)
class Call:
    """What the events so far say of a call that has not ended."""

    requester_id: int | None
    is_write: bool
    state: str = "proposed"
    has_started: bool = False
    # It was unfinished in a backup that was restored, so its real start may not be on record.
    was_restored: bool = False
    # Some of its evidence was erased.
    is_partial: bool = False
    # Each of these is None where its event was erased.
    digest: str | None = ""
    asked: list[Json] | None = field(default_factory=list)
    approval: Json | None = None
    # The rule that left it to its requester, and the digest that they confirmed.
    requester_rule: str | None = ""
    confirmed: str | None = ""
    # The digest that each voter last approved: "" after a rejection.
    votes: dict[int | None, str | None] = field(default_factory=dict)


class Reconciler:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.calls: dict[str, Call] = {}

    def add(self, entry: Entry) -> None:
        kind, call_id = entry.header["kind"], entry.header["call_id"]
        if kind == "site.restored":
            self._note_restore(entry)
        if kind not in EVIDENCE:
            return
        try:
            fault = self._follow(entry, None if entry.text is None else read_payload(entry.text))
        except (KeyError, TypeError, AttributeError):
            fault = "its evidence cannot be read"
        if fault:
            text = f"Event {entry.header['id']} does not reconcile, in call {call_id}: {fault}."
            # After any fault in the event itself, which would be the cause.
            self.report.fail(self.report.events + 0.5, text)

    def _note_restore(self, entry: Entry) -> None:
        self.report.warnings.append(
            f"A backup was restored at event {entry.header['id']}. "
            "Whatever happened between the backup and then is not in this record."
        )
        for call in self.calls.values():
            call.was_restored = True

    def _follow(self, entry: Entry, details: Json | None) -> str | None:
        kind, call_id, actor_id = (entry.header[name] for name in ["kind", "call_id", "actor_id"])
        state = STATE_AFTER.get(kind)
        if state == "proposed":
            is_write = details is not None and details.get("tool_kind") == "write"
            self.calls[call_id] = Call(actor_id, is_write)
            return None
        if not (call := self.calls.get(call_id)):
            return "the call was never proposed, or had ended"
        call.is_partial |= details is None
        # A header alone shows that much, even when the proposal was erased.
        call.is_write |= state not in ("running", "succeeded", "failed", "refused")

        fault = None
        if kind == "request.revised":
            call.digest = None if details is None else details["digest"]
        elif kind == "request.voted":
            call.votes[actor_id] = _approved_digest(details)
        elif kind == "request.vote_withdrawn":
            call.votes[actor_id] = ""
        elif kind == "request.confirmed" and actor_id == call.requester_id:
            call.confirmed = None if details is None else details["digest"]
        elif kind in ("call.awaiting_approval", "request.rerouted"):
            call.asked = None if details is None else details.get("requirements", [])
            call.requester_rule = None if details is None else details.get("requester_rule", "")
        elif state == "approved" and call.state != "running":
            call.approval = details
        elif state == "running" and call.is_write:
            fault = self._start(call, details)
        elif state in ("succeeded", "unknown") and not call.has_started and call.is_write:
            is_in_doubt = call.was_restored and "unknown" in (state, call.state)
            fault = None if is_in_doubt else "it has an outcome, but never started"

        if state and is_final(call.state, state, actor_id):
            del self.calls[call_id]
        call.state = state or call.state
        return fault

    def _start(self, call: Call, clearance: Json | None) -> str | None:
        if not call.has_started:
            call.has_started = True
            self.report.writes += 1
            self.report.writes_checked_in_part += call.is_partial
        if call.state != "approved":
            return "it started without being approved"
        if clearance is None:
            return None
        digest = clearance["digest"]
        if call.digest not in (None, digest):
            return "what ran is not what was last shown"
        if call.approval is not None and call.approval["digest"] != digest:
            return "what ran is not what was approved"
        if "requester_rule" in clearance:
            if call.requester_rule not in (None, clearance["requester_rule"]) or call.asked:
                return "no rule left it to its requester"
            return None if call.confirmed in (None, digest) else "its requester did not confirm it"
        if "rule" in clearance:
            is_same_rule = call.approval is None or call.approval.get("rule") == clearance["rule"]
            return None if is_same_rule and not call.asked else "no rule approved it"
        return _unmet(call, clearance["requirements"], digest)


def _approved_digest(vote: Json | None) -> str | None:
    if vote is None:
        return None
    return str(vote["digest"]) if vote["decision"] == "approve" else ""


def _unmet(call: Call, met: list[Json], digest: str) -> str | None:
    claimed = {(requirement["rule"], requirement["quorum"]) for requirement in met}
    if not met or any((r["rule"], r["quorum"]) not in claimed for r in call.asked or []):
        return "a rule's requirement was left out"
    approvers = {voter for voter, voted in call.votes.items() if voted in (None, digest)}
    for requirement in met:
        count = len(approvers.intersection(requirement["approvers"]) - {call.requester_id})
        if count < (needed := max(requirement["quorum"], 1)):
            return f"it has {count} of the {needed} approvals that it needed"
    return None
