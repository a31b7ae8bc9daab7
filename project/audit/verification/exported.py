"""Verifying a full export, with public keys alone: no database and no secret."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from project.audit.formats import VERSION, Entry, Json, Statement, read_time
from project.audit.verification.report import Report
from project.audit.verification.verifier import Verifier


class UnreadableError(Exception):
    """A file that cannot be checked. The message names it, and the line at fault."""


def verify(path: Path, copies: list[Path], public_keys: list[str]) -> Report:
    verifier, has_ended = Verifier(public_keys), False
    lines = _lines(path)
    number, text = next(lines, (1, b""))
    with _reading(path, number):
        exported_at = _check_start(_parse(text))
    for copy in copies:
        read_copies(copy, verifier)

    for number, text in lines:
        with _reading(path, number):
            record = _parse(text)
            verifier.report.where = f"Line {number}: "
            if has_ended:
                raise UnreadableError("The export had already ended.")
            if record["type"] == "event":
                verifier.add(Entry.from_json(record))
            elif record["type"] == "checkpoint":
                verifier.add_checkpoint(Statement.from_json(record))
            elif record["type"] == "end":
                has_ended = True
            else:
                raise ValueError
    if not has_ended:
        raise UnreadableError(f"{path}, line {number}: The export is cut short after this line.")

    verifier.report.where = ""
    verifier.excuse_copies_after(exported_at)
    report = verifier.finish()
    if report.unsigned or not report.last_checkpoint_at:
        # A full export ends on a checkpoint. Anything after it could have been made up.
        report.fail(report.events + 1, "The export does not end with a valid checkpoint.")
    return report


def read_copies(path: Path, verifier: Verifier, *, is_own: bool = False) -> None:
    """Have the verifier hold the chain to the checkpoints in this file, one on each line."""
    for number, text in _lines(path):
        try:
            with _reading(path, number):
                verifier.expect(Statement.from_json(_parse(text)))
        except UnreadableError as error:
            if not is_own:
                raise
            # A full disk or a power cut leaves half a line, and the next copy covers its events.
            verifier.report.warnings.append(str(error))


def _check_start(record: Json) -> datetime:
    if record["type"] != "export" or record["format"] != VERSION:
        raise UnreadableError(f"This is not the start of an export in format {VERSION}.")
    if record["scope"] != "record":
        raise UnreadableError("This export is filtered. Only the whole record can be verified.")
    return read_time(record["at"])


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb") as file:
            yield from ((number, text) for number, text in enumerate(file, 1) if text.strip())
    except OSError as error:
        raise UnreadableError(f"{path}: {error.strerror}.") from None


def _parse(text: bytes) -> Json:
    return dict(json.loads(text.decode("utf-8-sig"), object_pairs_hook=_without_repeats))


def _without_repeats(pairs: list[tuple[str, object]]) -> Json:
    # With a key given twice, a reader could be shown one value while the other is checked.
    if len(values := dict(pairs)) != len(pairs):
        raise ValueError
    return values


@contextmanager
def _reading(path: Path, number: int) -> Iterator[None]:
    where = f"{path}, line {number}"
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(f"{where}: {error}") from None
    except UnicodeDecodeError:
        raise UnreadableError(f"{where}: This is not UTF-8 text.") from None
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise UnreadableError(
            f"{where}: This line is damaged, or not of Sayso's JSON Lines."
        ) from None
