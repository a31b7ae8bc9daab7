"""Exports as JSON Lines: a first line that says what it is, the events, and a last line."""

from collections.abc import Iterable, Iterator
from itertools import islice

from django.db.models import QuerySet
from django.utils import timezone

from project.audit import chain, checkpoints, clock_steps, formats, offsite, paging
from project.audit.formats import ERASURE, Entry, Json, Statement
from project.audit.models import CallSummary, Event, Payload
from project.audit.people import People

Pieces = Iterator[tuple[str, int]]


def record() -> Pieces:
    """Everything, up to a checkpoint made for the purpose."""
    yield _start("record", {})
    position = 0
    while True:
        try:
            if made := checkpoints.make():
                offsite.queue(made)
        except checkpoints.WrongKeyError:
            # The record is still shown as it is, though its end has no signature.
            yield from _in_pieces(checkpoints.with_events(position))
            yield from _in_pieces(chain.loose_entries(chain.unsealed()))
            yield _end()
            return
        last = checkpoints.latest()
        if last is None or last.position <= position:
            break
        yield from _in_pieces(checkpoints.with_events(position, last.position))
        position = last.position
        # An erasure made meanwhile may have emptied events above, so it must be included too.
        erasures = Event.objects.filter(kind=ERASURE, call_id=None)
        if not erasures.exclude(link__position__lte=position).exists():
            break
    # Only tampering leaves such events, and the export must not hide them.
    if last:
        yield from _in_pieces(
            chain.loose_entries(chain.unsealed().filter(at__lt=clock_steps.oldest_allowed(last)))
        )
    yield _end()


def calls(rows: QuerySet[CallSummary], filters: Json) -> Pieces:
    yield _start("calls", filters)
    for batch in paging.batches(rows):
        theirs = Event.objects.filter(call_id__in=[call.pk for call in batch])
        yield from ((text, 0) for text, _count in _in_pieces(chain.loose_entries(theirs)))
        yield "", len(batch)
    yield _end()


def events(rows: QuerySet[Event], filters: Json) -> Pieces:
    yield _start("events", filters)
    yield from _in_pieces(chain.loose_entries(rows))
    yield _end()


def _start(scope: str, filters: Json) -> tuple[str, int]:
    at = formats.timestamp(timezone.now())
    first = {"type": "export", "format": formats.VERSION, "scope": scope, "filters": filters}
    return formats.line(first | {"at": at}), 0


def _end() -> tuple[str, int]:
    return formats.line({"type": "end"}), 0


def _in_pieces(items: Iterable[Entry | Statement]) -> Pieces:
    rest = iter(items)
    while batch := list(islice(rest, 200)):
        lines = [item.as_json() for item in batch]
        events = [line for line in lines if line["type"] == "event"]
        _name_people(events)
        yield "".join(map(formats.line, lines)), len(events)


def _name_people(events: list[Json]) -> None:
    """Beside what is hashed, since names change and can be erased."""
    payloads = Payload.objects.filter(pk__in=[event["id"] for event in events])
    subjects = dict(payloads.values_list("pk", "subject_id"))
    people = People([*subjects.values(), *(event["actor_id"] for event in events)])
    for event in events:
        ids = {"actor": event["actor_id"], "subject": subjects.get(event["id"])}
        event["unsigned_people"] = {role: people.particulars(ids[role]) or None for role in ids}
