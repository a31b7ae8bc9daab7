"""Paging from a row rather than by an offset, so that a deep page costs what the first does."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from project.audit.filters import Row

PAGE_SIZE = 50
BATCH = 500


@dataclass
class Page(Generic[Row]):
    """Newest first. `newer` and `older` are the rows to go on from, where there are more."""

    rows: list[Row]
    newer: Row | None
    older: Row | None


def page(rows: QuerySet[Row], query: Mapping[str, object]) -> Page[Row]:
    if edge := _find(rows, query.get("after")):
        found = list(_after(rows, edge)[: PAGE_SIZE + 1])
        if len(found) > PAGE_SIZE:
            return Page(found[-2::-1], newer=found[-2], older=found[0])
    if edge := _find(rows, query.get("before")):
        rows = rows.filter(at__lte=edge.at).exclude(at=edge.at, pk__gte=edge.pk)
    found = list(rows.order_by("-at", "-pk")[: PAGE_SIZE + 1])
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


def _find(rows: QuerySet[Row], pk: Any) -> Row | None:
    with suppress(ValidationError, ValueError):
        return rows.model._default_manager.filter(pk=pk).first() if pk else None
    return None
