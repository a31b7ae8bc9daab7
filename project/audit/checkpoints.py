"""Signing the end of the chain, and keeping a copy of each signature in the data folder."""

import errno
import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from heapq import merge
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from project.audit import chain, clock_steps, formats, keys, offsite
from project.audit.formats import Entry, Statement
from project.audit.models import Checkpoint, Link
from project.core.errors import ConflictError

logger = logging.getLogger(__name__)

# With `make_if_due` running every 15 seconds, no event waits longer than a minute.
SHORTEST_GAP = timedelta(seconds=45)
FIELDS = ["position", "hash", "at", "key", "signature"]


class WrongKeyError(ConflictError):
    pass


def make_if_due() -> None:
    last = latest()
    if last and abs(timezone.now() - last.at) < SHORTEST_GAP:
        return
    try:
        if made := make():
            offsite.queue(made)
    except WrongKeyError as error:
        logger.error("No checkpoint was made. %s", error)


def make() -> Statement | None:
    """Seal and sign whatever is new. Gives None if nothing is, or another process signed it."""
    last, now = latest(), timezone.now()
    catch_up()
    check_key(last)
    end = Link.objects.order_by("position").last()
    if end is None or (last and end.position <= last.position):
        return None
    made = Statement(end.position, bytes(end.hash).hex(), now, keys.public_key())
    made = replace(made, signature=keys.sign(made.message))
    if not Checkpoint.objects.get_or_create(position=made.position, defaults=asdict(made))[1]:
        return None
    _keep_copy(made)
    return made


def catch_up() -> None:
    """Seal what is new, which needs no key. Whatever reads the call log does this first."""
    chain.seal(_oldest_sealable())


def try_to_catch_up() -> bool:
    """For a page, which leaves a backlog to the workers, and says that it is behind."""
    return chain.seal_if_few(_oldest_sealable())


def _oldest_sealable() -> datetime | None:
    return clock_steps.oldest_allowed(last) if (last := latest()) else None


def check_key(last: Statement | None) -> None:
    """A machine with a key of its own must sign nothing: no other could verify it."""
    if last and not last.is_signed_by(keys.trusted()):
        raise WrongKeyError(
            f"The last checkpoint was not signed with this machine's key; it names {last.key}. "
            "Give every machine the same SAYSO_AUDIT_KEY. If that key was yours and has been "
            "replaced, add it to SAYSO_AUDIT_OLD_KEYS."
        )


def latest() -> Statement | None:
    row = Checkpoint.objects.order_by("position").values_list(*FIELDS).last()
    return Statement(*row) if row else None


def with_events(after: int, through: int = sys.maxsize) -> Iterator[Entry | Statement]:
    """The chain between two positions, each checkpoint following the last event that it covers."""
    events = chain.sealed_entries(after, through)
    return merge(events, _statements(after, through), key=lambda item: item.position or 0)


def _statements(after: int, through: int) -> Iterator[Statement]:
    rows = Checkpoint.objects.filter(position__lte=through).order_by("position")
    while batch := list(rows.filter(position__gt=after).values_list(*FIELDS)[: chain.BATCH]):
        yield from (Statement(*row) for row in batch)
        after = batch[-1][0]


def copies_path() -> Path:
    # Named after the database, since one data folder may see a trial and then the real one.
    name = Path(connection.settings_dict["NAME"]).stem
    return Path(settings.SAYSO_DATA_DIR) / f"checkpoints-{name}.jsonl"


def _keep_copy(made: Statement) -> None:
    line = formats.line(made.as_json()).encode()
    try:
        with copies_path().open("ab", buffering=0) as copies:
            if (written := copies.write(line)) < len(line):
                # Half a line would fail every later verification.
                copies.truncate(copies.tell() - written)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.fsync(copies.fileno())
    except OSError as error:
        logger.error("A checkpoint was not copied to the data folder: %s", error.strerror)
