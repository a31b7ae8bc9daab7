"""One pass over the record, in the chain's order, in little memory."""

from array import array
from collections import defaultdict
from datetime import datetime

from project.audit import keys
from project.audit.formats import (
    CLOCK_STEP,
    ERASURE,
    LONGEST_DELAY,
    START,
    ClockStep,
    Entry,
    Statement,
    erasure_message,
    link_hash,
    timestamp,
)
from project.audit.models import read_payload
from project.audit.verification.reconciliation import Reconciler
from project.audit.verification.report import TIME, Problem, Report
from project.core.text import sha256


class IdSet:
    """A set of integers at about a bit each, since millions of payloads may be erased."""

    def __init__(self) -> None:
        self.blocks: dict[int, int] = defaultdict(int)

    def add(self, number: int) -> None:
        self.blocks[number >> 10] |= 1 << (number & 1023)

    def __contains__(self, number: int) -> bool:
        return bool(self.blocks.get(number >> 10, 0) >> (number & 1023) & 1)


class Verifier:
    """Give it each event, and each checkpoint straight after its event; then call `finish`."""

    def __init__(self, public_keys: list[str]) -> None:
        self.public_keys = public_keys
        self.report = Report()
        self.reconciler = Reconciler(self.report)
        # Checkpoints kept outside the record, by position, until the chain reaches them.
        self.copies: dict[int, Statement] = {}
        # The end of the chain so far.
        self.position, self.hash, self.event_id = 0, START, 0
        # Where the stretch begins that no checkpoint has vouched for: its place and its event.
        self.stretch: tuple[int, int] | None = None
        self.checkpoint: Statement | None = None
        self.oldest_allowed = ""
        # Events dated before that, for which a step of the clock may yet account.
        self.too_old: list[tuple[str, Problem]] = []
        # Events with no payload, each followed by its place, and those that erasures name.
        self.emptied = array("q")
        self.erased = IdSet()

    def expect(self, copy: Statement) -> None:
        if copy.is_signed_by(self.public_keys):
            # The earliest copy stands: a later one may be of a chain that was rewritten.
            self.copies.setdefault(copy.position, copy)
        else:
            self._fail(f"The copy of checkpoint {copy.position} {_not_signed(copy)}")

    def add(self, entry: Entry) -> None:
        self.report.events += 1
        self.report.unsigned += 1
        event_id = entry.header["id"]
        if entry.position is not None:
            self._check_link(entry, entry.position)
        if entry.header["at"] < self.oldest_allowed:
            text = f"Event {event_id} was inserted: an earlier checkpoint should cover it."
            self.too_old.append((entry.header["at"], self.report.problem(self.report.events, text)))
        if entry.text is None:
            self.emptied.extend([event_id, self.report.events])
        elif sha256(f"{entry.salt}{entry.text}") != entry.header["payload_hash"]:
            self._fail(f"Event {event_id} has details that do not match their hash.")
        elif entry.header["kind"] == ERASURE:
            self._note_erasure(entry)
        elif entry.header["kind"] == CLOCK_STEP:
            self._note_clock_step(entry)
        self.reconciler.add(entry)
        if entry.position is not None and entry.position in self.copies:
            self._compare(self.copies.pop(entry.position).hash)

    def add_checkpoint(self, checkpoint: Statement) -> None:
        if not checkpoint.is_signed_by(self.public_keys):
            place, first = self.stretch or (self.report.events, self.event_id)
            problem = (
                f"its checkpoint, at position {checkpoint.position}, {_not_signed(checkpoint)}"
            )
            self.report.fail(
                place + 0.5, f"Event {first} and those after it are in doubt: {problem}"
            )
        elif checkpoint.position > self.position:
            self.copies.setdefault(checkpoint.position, checkpoint)
        else:
            self._compare(checkpoint.hash)
            self._fail_the_backdated()
            self.checkpoint, self.report.last_checkpoint_at = checkpoint, checkpoint.at
            self.oldest_allowed = timestamp(checkpoint.at - LONGEST_DELAY)

    def excuse_copies_after(self, exported_at: datetime) -> None:
        """An export need not reach a checkpoint that was made after it."""
        # One that is further on, yet dated before the export's last, follows a step of the clock.
        since = self.report.last_checkpoint_at or exported_at
        if later := [n for n, copy in self.copies.items() if not since <= copy.at <= exported_at]:
            self.report.warnings.append(
                f"The record has gone on to position {max(later)}. This export ends at "
                f"{self.position}, and says that it was made at {exported_at:{TIME}}."
            )
        for position in later:
            del self.copies[position]

    def finish(self) -> Report:
        self._fail_the_backdated()
        if self.copies and (end := max(self.copies)) > self.position:
            where = f"after event {self.event_id}" if self.position else "from the start"
            self._fail(
                f"Events were deleted {where}: the chain ends at position {self.position}, "
                f"but a checkpoint was signed at {end}."
            )
        for event_id, place in zip(self.emptied[::2], self.emptied[1::2], strict=True):
            if event_id in self.erased:
                self.report.erased += 1
            else:
                self.report.fail(place, f"Event {event_id} lost its details without an erasure.")
        return self.report

    def _check_link(self, entry: Entry, position: int) -> None:
        event_id, claimed = entry.header["id"], entry.hash or b""
        if position != self.position + 1:
            self._fail(
                f"Event {event_id} is at position {position}, where {self.position + 1} was due: "
                "events just before it were deleted or moved."
            )
        elif link_hash(self.hash, entry.header) != claimed:
            self._fail(f"Event {event_id} breaks the chain: it was changed, inserted or moved.")
        # Going on from the hash as it stands keeps one bad event from condemning all the rest.
        self.position, self.hash, self.event_id = position, claimed, event_id
        self.stretch = self.stretch or (self.report.events, event_id)

    def _compare(self, signed_hash: str) -> None:
        if signed_hash == self.hash.hex():
            self.report.unsigned = 0
        elif self.stretch:
            # Placed at the end, so that an event that is known to be bad comes first.
            self._fail(
                f"Event {self.stretch[1]}, or one from there to event {self.event_id}, was "
                f"changed and the chain recomputed: it differs from checkpoint {self.position}.",
            )
        elif not self.report.problems:
            self._fail(f"Event {self.event_id} has two checkpoints that disagree.")
        self.stretch = None

    def _note_erasure(self, entry: Entry) -> None:
        details = read_payload(entry.text)
        ids, signature = details.get("events"), str(details.get("signature"))
        if isinstance(ids, list) and keys.is_signed(
            erasure_message(ids), signature, self.public_keys
        ):
            for event_id in ids:
                self.erased.add(int(event_id))
        else:
            self._fail(f"Event {entry.header['id']} is an erasure that the key did not sign.")

    def _note_clock_step(self, entry: Entry) -> None:
        event_id = entry.header["id"]
        if not (step := ClockStep.signed(read_payload(entry.text), self.public_keys)):
            self._fail(f"Event {event_id} is a step of the clock that the key did not sign.")
        elif self.checkpoint and step.follows(self.checkpoint):
            self.oldest_allowed = min(self.oldest_allowed, timestamp(step.clock - LONGEST_DELAY))
            self.report.warnings.append(
                f"The clock was set back at event {event_id}: it read {step.clock:{TIME}}, "
                f"after a checkpoint of {self.checkpoint.at:{TIME}}."
            )

    def _fail_the_backdated(self) -> None:
        for at, problem in self.too_old:
            if at < self.oldest_allowed:
                self.report.add(problem)
        self.too_old.clear()

    def _fail(self, text: str) -> None:
        self.report.fail(self.report.events, text)


def _not_signed(checkpoint: Statement) -> str:
    return f"is not signed by a trusted key. It names the key {checkpoint.key[:64]!r}."
