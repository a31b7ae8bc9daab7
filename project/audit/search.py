"""Text search. A list of the words in each block of the chain says which blocks need no reading.

The payloads alone decide what matches. A block without a list is read, so a list may be made late
or thrown away.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from string import digits
from typing import TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet

from project.audit.models import CallSummary, Event, Link, Payload, WordList
from project.core.database import ExistsByRow, take_turns
from project.core.searching import search_pattern

Row = TypeVar("Row", CallSummary, Event)

# Block n has the positions from n * BLOCK + 1. Stored lists depend on this, and on `words`.
BLOCK = 256
BLOCKS_AT_A_TIME = 200
# Beyond these, or in most blocks, a text is so common that the newest rows soon fill a page.
MOST_BLOCKS, MOST_MATCHES = 400, 5000

WORD = re.compile(r"[0-9]+[A-Za-z]*|[A-Za-z]+|[^\x00-\x7f]+")
NOT_PLAIN = re.compile(r"[^A-Za-z0-9@._-]")
# Python takes these for ASCII letters when it ignores case, and PostgreSQL may not.
NEARLY_ASCII = {0x130: "i", 0x131: "i", 0x17F: "s", 0x212A: "k"}


def matching(rows: QuerySet[Row], text: str) -> QuerySet[Row]:
    """All of these calls or events that have the text, whatever it takes."""
    if not text:
        return rows
    few = from_the_lists(rows, text, MOST_BLOCKS)
    return by_reading(rows, text) if few is None else few


def from_the_lists(rows: QuerySet[Row], text: str, most_blocks: int) -> QuerySet[Row] | None:
    """None where the lists leave too much to read."""
    is_calls = issubclass(rows.model, CallSummary)
    with suppress(ValueError):
        if is_calls and (by_id := rows.filter(Q(pk=UUID(text)))).exists():
            return by_id
    if (ids := _few_matches(text, most_blocks)) is None:
        return None
    calls = Event.objects.filter(pk__in=ids).values("call_id")
    return rows.filter(Q(pk__in=calls if is_calls else ids))


def by_reading(rows: QuerySet[Row], text: str, exists: type[Exists] = Exists) -> QuerySet[Row]:
    owner = "event__call_id" if issubclass(rows.model, CallSummary) else "pk"
    theirs = Payload.objects.filter(**{owner: OuterRef("pk")})
    return rows.filter(exists(theirs.filter(_has(text))))


def _has(text: str) -> Q:
    """PostgreSQL is slow at an id's pattern, so the text's longest plain part goes first."""
    plain = max(NOT_PLAIN.split(text), key=len)
    return Q(text__iregex=re.escape(plain)) & Q(text__iregex=search_pattern(text))


def _few_matches(text: str, most_blocks: int) -> list[int] | None:
    """The ids of all the events that have it, or None where it seems to be common."""
    # JSON spells a control character with digits, which run into the next word.
    if not text.isprintable() or not (sought := _split(text.translate(NEARLY_ASCII))):
        return None
    has_all = Q()
    # Numbers first: they rule out the most, and each test unpacks the list again.
    for word in sorted(sought):
        # As in `search_pattern`, a number is found only whole, and letters anywhere.
        has_all &= Q(words__contains=f" {word} " if word[0] in digits else word)
    full = full_blocks()
    ruled_out = WordList.objects.filter(~has_all, pk__lt=full).order_by("pk")
    start, blocks, spans = 0, 0, Q()
    for block in [*ruled_out.values_list("pk", flat=True), full + 1]:
        if block > start:
            spans |= Q(position__range=(start * BLOCK + 1, block * BLOCK))
            if (blocks := blocks + block - start) > min(most_blocks, full / 2):
                return None
        start = block + 1
    # Given a join, PostgreSQL may try the pattern on every payload first.
    payload = Payload.objects.filter(_has(text), pk=OuterRef("event_id"))
    links = Link.objects.filter(spans, ExistsByRow(payload))
    ids = list(links.values_list("event_id", flat=True)[:MOST_MATCHES])
    return ids if len(ids) < MOST_MATCHES else None


def words(texts: Iterable[str | None]) -> str:
    """The list for these payloads."""
    text = " ".join(filter(None, texts))
    found = _split(text)
    if any(chr(letter) in text for letter in NEARLY_ASCII):
        found |= _split(text.translate(NEARLY_ASCII))
    return f" {' '.join(sorted(found))} "


def _split(text: str) -> set[str]:
    return {word.casefold() for word in set(WORD.findall(text))}


def block_of(position: int) -> int:
    return (position - 1) // BLOCK


def full_blocks() -> int:
    end: int = Link.objects.aggregate(end=Max("position", default=0))["end"]
    return end // BLOCK


def extend() -> None:
    """A periodic job: list some of the full blocks that have no list, newest first."""
    listed = set(WordList.objects.values_list("pk", flat=True))
    lacking = (block for block in reversed(range(full_blocks())) if block not in listed)
    for block in islice(lacking, BLOCKS_AT_A_TIME):
        links = Link.objects.filter(position__range=(block * BLOCK + 1, (block + 1) * BLOCK))
        intact = links.filter(event__payload__text__gt="")
        texts = list(intact.values_list("event__payload__text", flat=True))
        made = WordList(block=block, words=words(texts))
        with transaction.atomic():
            # An erasure has either ended, and shows in the count, or will remove this list.
            take_turns()
            if intact.count() == len(texts):
                WordList.objects.bulk_create([made], ignore_conflicts=True)


def forget(event_ids: list[int]) -> None:
    """Remove the lists that have these events' words. The transaction must `take_turns`."""
    blocks = Link.objects.filter(event__in=event_ids).values(block=(F("position") - 1) / BLOCK)
    WordList.objects.filter(pk__in=blocks).delete()
