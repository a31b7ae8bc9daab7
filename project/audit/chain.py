"""The hash chain. Writers never touch it: a sealer links their events afterwards."""

from array import array
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import F, OuterRef, QuerySet

from project.audit import index
from project.audit.formats import HEADER, START, Entry, Json, link_hash, timestamp
from project.audit.models import Event, Link
from project.core.database import ExistsByRow

BATCH = 500
FEW = 2000


def unsealed(since: datetime | None = None) -> QuerySet[Event]:
    # Given a join and a busy hour, PostgreSQL would read every link.
    events = Event.objects.filter(~ExistsByRow(Link.objects.filter(event=OuterRef("pk"))))
    return events.filter(at__gte=since) if since else events


def seal(since: datetime | None) -> None:
    """Link every event that is committed now and dated from `since`. Safe to run twice at once."""
    for ids in id_batches(unsealed(since)):
        while not _try_to_seal(ids):
            pass


def seal_if_few(since: datetime | None) -> bool:
    """For someone who is waiting. With a backlog it links nothing, and gives False."""
    ids = list(unsealed(since).values_list("pk", flat=True)[: FEW + 1])
    while 0 < len(ids) <= FEW and not _try_to_seal(ids):
        pass
    return len(ids) <= FEW


def _try_to_seal(ids: list[int]) -> bool:
    last = Link.objects.order_by("position").last()
    position, digest = (last.position, bytes(last.hash)) if last else (0, START)
    links = []
    for row in unsealed().filter(pk__in=ids).order_by("pk").values_list(*HEADER):
        position, digest = position + 1, link_hash(digest, _header(row))
        links.append(Link(position=position, event_id=row[0], hash=digest))
    # Positions and events are unique, so of two sealers one loses, and starts from the new end.
    with suppress(IntegrityError), transaction.atomic():
        Link.objects.bulk_create(links)
        # A call's events are written under its lock, so they come here in their order.
        index.note([link.event_id for link in links])
        return True
    return False


def id_batches(events: QuerySet[Event]) -> Iterator[list[int]]:
    """Ids in order, all from one query: a transaction's events are then all in or all out."""
    # Ordering by the bare id makes SQLite read the whole table to find a few recent events.
    ids = array("q", events.order_by(F("pk") + 0).values_list("pk", flat=True).iterator())
    for start in range(0, len(ids), BATCH):
        yield ids[start : start + BATCH].tolist()


def sealed_entries(after: int, through: int) -> Iterator[Entry]:
    """The events at these positions. A link whose event is gone leaves a gap."""
    while True:
        links = Link.objects.filter(position__gt=after, position__lte=through).order_by("position")
        batch = list(links.values_list("event_id", "position", "hash")[:BATCH])
        if not batch:
            return
        found = _entries(Event.objects.filter(pk__in=[link[0] for link in batch]))
        by_id = {entry.header["id"]: entry for entry in found}
        for event_id, position, digest in batch:
            if entry := by_id.get(event_id):
                entry.position, entry.hash = position, bytes(digest)
                yield entry
        after = batch[-1][1]


def loose_entries(events: QuerySet[Event]) -> Iterator[Entry]:
    """These events in the order of their ids, without their links."""
    for ids in id_batches(events):
        yield from _entries(Event.objects.filter(pk__in=ids).order_by("pk"))


def _entries(events: QuerySet[Event]) -> list[Entry]:
    rows = events.values_list(*HEADER, "payload__salt", "payload__text", "payload__erased_by")
    return [
        Entry(_header(header), salt or None, text or None, erased_by)
        for *header, salt, text, erased_by in rows
    ]


def _header(row: Any) -> Json:
    header = dict(zip(HEADER, row, strict=True))
    header["at"] = timestamp(header["at"])
    for name in ["call_id", "conversation_id"]:
        header[name] = header[name] and str(header[name])
    return header
