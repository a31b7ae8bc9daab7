"""Verifying the record in the database, while it is being written to."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import connection, transaction

from project.audit import chain, checkpoints, keys, triggers
from project.audit.formats import Entry
from project.audit.record import record
from project.audit.verification import exported
from project.audit.verification.index_check import IndexCheck
from project.audit.verification.report import Report
from project.audit.verification.verifier import Verifier


def verify(copies: list[Path], public_keys: list[str]) -> Report:
    """Check everything, and record that this was done. Keys that are given replace our own."""
    verifier = Verifier(public_keys or keys.trusted())
    index = IndexCheck(verifier.report)
    own = checkpoints.copies_path()
    # Before the snapshot, so that every copy is of a checkpoint that the snapshot holds.
    if own.exists():
        exported.read_copies(own, verifier, is_own=True)
    for path in copies:
        exported.read_copies(path, verifier)
    has_copies = bool(verifier.copies)

    checkpoints.catch_up()
    with _snapshot():
        loose = chain.loose_entries(chain.unsealed())
        for item in itertools.chain(checkpoints.with_events(after=0), loose):
            if isinstance(item, Entry):
                verifier.add(item)
                index.add(item)
            else:
                verifier.add_checkpoint(item)
        index.finish()

    report = verifier.finish()
    if report.last_checkpoint_at and not has_copies:
        report.warnings.append(
            "No copy of a checkpoint was found, so deleting the newest events would not show. "
            "Give some with --checkpoints."
        )
    if lacking := triggers.missing():
        report.warnings.append(
            f"Triggers are missing; `migrate` restores them: {', '.join(lacking)}."
        )
    record(
        "audit.verified",
        actor=None,
        events=report.events,
        problems=report.problem_count,
        first_problem=report.problems[0].text if report.problems else None,
    )
    return report


@contextmanager
def _snapshot() -> Iterator[None]:
    """Read the database as it is at one instant, holding up no writer."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic(durable=True):
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield
        else:
            # Not `atomic`, which here takes the write lock.
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
