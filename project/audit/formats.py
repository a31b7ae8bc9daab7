"""What is hashed, signed and exported. docs/audit-format.md specifies it: change both or neither.

Nothing here reads the database, so an export can be verified without one.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from project.audit import keys
from project.core.text import canonical, json_text

Json = dict[str, Any]

VERSION = 1
START = bytes(32)
HEADER = "id kind at tool actor_id tenant_id call_id conversation_id payload_hash".split()  # noqa: SIM905
ERASURE = "audit.payloads_erased"
CLOCK_STEP = "audit.clock_set_back"
# Covers the longest transaction and any difference between clocks. An event that turns up
# after a checkpoint, yet is dated more than this before it, was not written by Sayso,
# unless a signed step of the clock explains it.
LONGEST_DELAY = timedelta(hours=1)


def timestamp(at: datetime) -> str:
    return at.astimezone(UTC).isoformat(timespec="microseconds")


def read_time(text: str) -> datetime:
    at = datetime.fromisoformat(text)
    if at.tzinfo != UTC:
        raise ValueError
    return at


def link_hash(previous: bytes, header: Json) -> bytes:
    return hashlib.sha256(previous + canonical(header).encode()).digest()


def erasure_message(event_ids: Iterable[int]) -> str:
    return f"sayso erasure {VERSION}\n{','.join(map(str, event_ids))}"


def line(record: Json) -> str:
    # JSON allows these bare, but some readers take them for the end of a line.
    text = json_text(record).replace("\x85", r"\u0085")
    return text.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029") + "\n"


@dataclass(slots=True)
class Entry:
    """An event with its payload and, once it is sealed, its link."""

    header: Json
    salt: str | None
    # None where the payload is gone.
    text: str | None
    erased_by: int | None
    position: int | None = None
    hash: bytes | None = None

    @property
    def at(self) -> datetime:
        return datetime.fromisoformat(self.header["at"])

    def as_json(self) -> Json:
        try:
            payload = json.loads(self.text or "null", parse_constant=str)
        except ValueError:
            # A record that was tampered with must still be exported.
            payload = self.text
        return {
            "type": "event",
            **self.header,
            "payload": payload,
            "salt": self.salt,
            "erased_by": self.erased_by,
            "position": self.position,
            "hash": self.hash.hex() if self.hash else None,
        }

    @classmethod
    def from_json(cls, record: Json) -> "Entry":
        header = {name: record[name] for name in HEADER}
        position, payload = record["position"], record["payload"]
        _require(header["id"], int)
        _require(header["kind"], str)
        _require(header["call_id"], str | None)
        _require(position, int | None)
        read_time(header["at"])
        return cls(
            header,
            salt=record["salt"],
            text=None if payload is None else canonical(payload),
            erased_by=record["erased_by"],
            position=position,
            hash=None if position is None else bytes.fromhex(record["hash"]),
        )


@dataclass(frozen=True, slots=True)
class Statement:
    """A checkpoint, as it is signed and copied."""

    position: int
    hash: str
    at: datetime
    key: str = ""
    signature: str = ""

    @property
    def message(self) -> str:
        return f"sayso checkpoint {VERSION}\n{self.position}\n{self.hash}\n{timestamp(self.at)}"

    def is_signed_by(self, public_keys: Iterable[str]) -> bool:
        return keys.is_signed(self.message, self.signature, public_keys)

    def as_json(self) -> Json:
        return {"type": "checkpoint", **asdict(self), "at": timestamp(self.at)}

    @classmethod
    def from_json(cls, record: Json) -> "Statement":
        _require(record["position"], int)
        texts = {name: str(record[name]) for name in ["hash", "key", "signature"]}
        return cls(record["position"], at=read_time(record["at"]), **texts)


@dataclass(frozen=True, slots=True)
class ClockStep:
    """What the clock read when it was found to be behind the last checkpoint."""

    # That checkpoint's position and hash, so that a step is of no use after any other.
    checkpoint: int
    hash: str
    clock: datetime
    signature: str = ""

    @property
    def message(self) -> str:
        return f"sayso clock {VERSION}\n{self.checkpoint}\n{self.hash}\n{timestamp(self.clock)}"

    def follows(self, last: Statement) -> bool:
        return (self.checkpoint, self.hash) == (last.position, last.hash)

    def as_json(self) -> Json:
        return asdict(self) | {"clock": timestamp(self.clock)}

    @classmethod
    def signed(cls, details: Json, public_keys: Iterable[str]) -> "ClockStep | None":
        """The step in an event's details, if one of these keys signed it."""
        try:
            clock, signature = read_time(details["clock"]), str(details["signature"])
            step = cls(details["checkpoint"], details["hash"], clock, signature)
        except (KeyError, TypeError, ValueError):
            return None
        return step if keys.is_signed(step.message, signature, public_keys) else None


def _require(value: object, kind: Any) -> None:
    if not isinstance(value, kind):
        raise TypeError
