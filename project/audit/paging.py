"""Paging from a row rather than by an offset, so that a deep page costs what the first does."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from project.audit import search
from project.audit.models import CallSummary, Event
from project.audit.search import Row
from project.core.database import ExistsByRow

PAGE_SIZE = 50
BATCH = 500
# What a page reads in search of a text: the blocks that may have it, or else so many rows.
SEARCHED_BLOCKS = 32
SEARCHED_ROWS = {CallSummary: 500, Event: 5000}


@dataclass
class Page(Generic[Row]):
    """Newest first. `newer` and `older` are the rows to go on from, where there are more."""

    rows: list[Row]
    newer: Row | None
    older: Row | None
    # The search stopped at `older` before it had filled the page.
    is_cut_short: bool = False


def page(rows: QuerySet[Row], query: Mapping[str, object], text: str = "") -> Page[Row]:
    """`whole` in the query lets a search read as far as it takes to fill the page."""
    is_whole = "whole" in query or "after" in query
    if not text or is_whole or search.full_blocks() <= SEARCHED_BLOCKS:
        return _page(search.matching(rows, text), query)
    if (few := search.from_the_lists(rows, text, SEARCHED_BLOCKS)) is not None:
        return _page(few, query)
    edge, most = _find(rows, query.get("before")), SEARCHED_ROWS[rows.model]
    last_and_next = list(_before(rows.select_related(None), edge)[most - 1 : most + 1])
    if last := last_and_next[0] if len(last_and_next) == 2 else None:
        rows = rows.filter(at__gte=last.at).exclude(at=last.at, pk__lt=last.pk)
    # Row by row, or PostgreSQL may try the pattern on every payload.
    found = _page(search.by_reading(rows, text, ExistsByRow), query)
    return replace(found, older=last, is_cut_short=True) if last and not found.older else found


def _page(rows: QuerySet[Row], query: Mapping[str, object]) -> Page[Row]:
    if edge := _find(rows, query.get("after")):
        found = list(_after(rows, edge)[: PAGE_SIZE + 1])
        if len(found) > PAGE_SIZE:
            return Page(found[-2::-1], newer=found[-2], older=found[0])
    edge = _find(rows, query.get("before"))
    found = list(_before(rows, edge)[: PAGE_SIZE + 1])
    return Page(
        found[:PAGE_SIZE],
        newer=found[0] if edge and found else None,
        older=found[-2] if len(found) > PAGE_SIZE else None,
    )


def batches(rows: QuerySet[Row]) -> Iterator[list[Row]]:
    """All the rows, oldest first. No cursor stays open while a slow reader takes its time."""
    batch = list(rows.order_by("at", "pk")[:BATCH])
    while batch:
        yield batch
        batch = list(_after(rows, batch[-1])[:BATCH])


def _after(rows: QuerySet[Row], edge: Row) -> QuerySet[Row]:
    return rows.filter(at__gte=edge.at).exclude(at=edge.at, pk__lte=edge.pk).order_by("at", "pk")


def _before(rows: QuerySet[Row], edge: Row | None) -> QuerySet[Row]:
    if edge:
        rows = rows.filter(at__lte=edge.at).exclude(at=edge.at, pk__gte=edge.pk)
    return rows.order_by("-at", "-pk")


def _find(rows: QuerySet[Row], pk: Any) -> Row | None:
    with suppress(ValidationError, ValueError):
        return rows.model._default_manager.filter(pk=pk).first() if pk else None
    return None
