"""Checking the promises from outside: by the mail, Stripe's books, the rows, and the model."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from tests.faults.people import (
    APPROVING,
    ASKED,
    EDITED,
    RECIPIENT,
    job_name,
    latest_turn,
    outcome_told,
)

BREACHES = ["unapproved", "repeated", "lost", "stuck", "unknown without began", "misreported"]
# The state that a row may end in, for what the model was told.
TOLD = {
    "done": {"succeeded"},
    "rejected": {"rejected"},
    "cancelled": {"cancelled"},
    # A result that comes late settles the call.
    "unknown_outcome": {"unknown", "succeeded"},
}


class Effect(NamedTuple):
    at: float
    text: str


class Write(NamedTuple):
    state: str
    began_at: float | None
    events: list
    result: str = ""


@dataclass
class Verdict:
    breaches: dict = field(default_factory=lambda: {kind: [] for kind in BREACHES})
    figures: Counter = field(default_factory=Counter)
    faults: Counter = field(default_factory=Counter)

    @property
    def has_passed(self):
        return not any(self.breaches.values())

    def check(self, holds, kind, evidence):
        if not holds:
            self.breaches[kind].append(evidence)

    def __str__(self):
        lines = [f"{self.faults.total():>6} faults"]
        lines += [f"{count:>10} {name}" for name, count in sorted(self.faults.items())]
        lines += [f"{count:>6} {name}" for name, count in self.figures.items()]
        for kind, found in self.breaches.items():
            lines += [f"{len(found):>6} {kind}", *(f"{'':10} {item}" for item in found[:10])]
        return "\n".join([*lines, "Passed." if self.has_passed else "FAILED."])


def judge(verdict, jobs, query, smtp, stripe, model):
    effects, writes = _effects(query, smtp, stripe), _writes(query)
    _judge_books(verdict, query, stripe)
    said = Counter(text for (text,) in query("SELECT text FROM assistant_entry"))
    told = defaultdict(set)
    for seen in model.requests:
        name, tool, turn = latest_turn(seen.history)
        told[name] |= {outcome_told(turn, tool)} - {None}
        texts = [item for item in seen.history if item[0] == "user" or "job-" in item[-1][:4]]
        verdict.check(len(set(texts)) == len(texts), "repeated", f"{name}: the model saw a double")
    for refusal in model.refusals:
        verdict.check(False, "misreported", f"The model's server refused a request: {refusal}")

    for job in jobs:
        _judge_effects(verdict, job, effects.pop(job.name, []), writes[job.name])
        _judge_transcript(verdict, job, said, told[job.name], writes[job.name])
    for name in effects:
        verdict.check(False, "unapproved", f"{name}: nobody asked for it")
    for (conversation,) in query(
        "SELECT id FROM assistant_conversation"
        " WHERE due_at IS NOT NULL OR answer_owed OR open_step IS NOT NULL"
    ):
        verdict.check(False, "stuck", f"Conversation {conversation} is not at rest")


def _judge_books(verdict, query, stripe):
    """What Sayso says of each refund, against what Stripe did."""
    rows = query(
        "SELECT r.call_id, r.paid_at, t.began_at FROM helpdesk_refund r"
        " LEFT JOIN helpdesk_transfer t ON t.refund_id = r.id"
    )
    ours = {str(UUID(str(call))): times for call, *times in rows}
    paid = set()
    for refund in stripe.refunds:
        call = refund["metadata"].get("sayso_call_id")
        _, began_at = ours.get(call, (None, None))
        has_begun = began_at and _timestamp(began_at) <= refund["created"]
        verdict.check(has_begun, "misreported", f"{refund['charge']}: it never began")
        paid |= {call} if refund["status"] == "succeeded" else set()
    for call, (paid_at, _) in ours.items():
        verdict.check(call in paid, "lost", f"The refund of call {call} was never paid")
        verdict.check(bool(paid_at) == (call in paid), "misreported", f"{call}: paid at {paid_at}")
    verdict.figures["refunds at Stripe"] = len(stripe.refunds)
    verdict.figures["requests to Stripe for them"] = len(stripe.posts)


def _judge_effects(verdict, job, effects, writes):
    def check(holds, kind, problem):
        verdict.check(holds, kind, f"{job.text} {job.accepted_moves}: {problem}")

    check(len(effects) <= 1, "repeated", f"{len(effects)} effects")
    check(len(writes) <= 1, "repeated", f"{len(writes)} calls")
    decisions = [move for move in job.accepted_moves if move != "cancel"]
    # Whoever confirms twice has still made one decision.
    check(
        len(decisions) <= 1 or set(decisions) == {"confirm"},
        "repeated",
        "two decisions were accepted",
    )
    write = writes[0] if writes else Write("missing", None, [])
    is_declined = bool({"reject", "cancel"} & set(job.accepted_moves))
    for effect in effects:
        is_approved = job.approval_sent_at and job.approval_sent_at <= effect.at
        check(is_approved and not is_declined, "unapproved", "it happened")
        approved_text = job.content(EDITED if job.plan == ("edit",) else ASKED)
        check(effect.text == approved_text, "unapproved", f"it said {effect.text!r}")
        check(write.state in ("succeeded", "unknown"), "misreported", f"done, yet {write.state}")
        if job.tool == "send_email":
            check(write.began_at and write.began_at <= effect.at, "misreported", "it never began")

    # An approval may have been stored though the server died before it could say so.
    is_owed = bool(APPROVING & set(decisions)) or "call.approved" in write.events
    if is_owed and not (is_declined or write.state == "cancelled"):
        check(effects or write.state == "unknown", "lost", f"{write.state}, {write.result}")
    check("reject" not in decisions or write.state == "rejected", "lost", "the rejection")
    check(effects or write.state != "succeeded", "misreported", "succeeded, yet not done")
    if "call.unknown" in write.events:
        has_begun = write.began_at and "call.running" in write.events
        check(has_begun and job.tool == "send_email", "unknown without began", write.events)

    figures = verdict.figures
    figures["messages"] += job.is_accepted
    figures["approvals"] += is_owed
    figures["of them, confirmed by the requester"] += is_owed and "confirm" in job.plan
    figures["racing decisions"] += len(job.plan) > 1
    figures["effects"] += len(effects)
    figures["unknown, and the mail had gone"] += write.state == "unknown" and bool(effects)
    figures["unknown, and it had not"] += write.state == "unknown" and not effects
    figures["settled by a late result"] += write.events[-2:] == ["call.unknown", "call.succeeded"]
    figures["turns that failed visibly and were retried"] += job.turns_retried


def _judge_transcript(verdict, job, said, told, writes):
    answers = sum(said[f"{job.name}: {outcome}"] for outcome in told)
    verdict.check(job.is_finished, "stuck", f"{job.text} was never finished")
    verdict.check(said[job.text] or not job.is_accepted, "lost", f"{job.text}: the message")
    verdict.check(answers or not job.is_finished, "lost", f"{job.text}: the answer")
    verdict.check(max(said[job.text], answers) <= 1, "repeated", f"{job.text}: in the transcript")
    states = {write.state for write in writes}
    for outcome in told:
        is_true = states & TOLD.get(outcome, {"failed", "refused"})
        verdict.check(is_true, "misreported", f"{job.text}: told {outcome}, yet {states}")


def _effects(query, smtp, stripe):
    effects = defaultdict(list)
    for refund in stripe.refunds:
        name = refund["charge"].removeprefix("ch_").replace("_", "-")
        effects[name].append(Effect(refund["created"], f"{refund['amount'] / 100:.2f}"))
    for mail in smtp.sent_to(RECIPIENT):
        effects[str(mail["Subject"])].append(Effect(mail.received_at, mail.get_content().strip()))
    for subject, at, text in query(
        "SELECT subject, created_at, description FROM helpdesk_ticket WHERE subject LIKE 'job-%'"
    ):
        effects[subject].append(Effect(_timestamp(at), text))
    return effects


def _writes(query):
    events = defaultdict(list)
    for call, kind in query(
        "SELECT call_id, kind FROM audit_event WHERE kind LIKE 'call.%' ORDER BY id"
    ):
        events[call].append(kind)
    writes = defaultdict(list)
    for call, arguments, state, began_at, result in query(
        "SELECT id, arguments_json, state, began_at, result_json FROM assistant_toolcall"
        " WHERE kind = 'write'"
    ):
        write = Write(state, began_at and _timestamp(began_at), events[call], result)
        writes[job_name(json.loads(arguments or "{}"))].append(write)
    return writes


def _timestamp(value):
    # SQLite keeps UTC as text.
    moment = datetime.fromisoformat(value).replace(tzinfo=UTC) if isinstance(value, str) else value
    return moment.timestamp()
