"""One worker at a time for a row, even when workers die or freeze.

A worker claims a due row with a conditional update, renews its lease while it works, and
writes only while the row still carries that lease. Times come from the database's clock.
"""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache, lru_cache
from typing import Any, TypeVar

from django.conf import settings
from django.db import DatabaseError, connections
from django.db.models import Expression, F, QuerySet
from django.db.models.functions import Now

from project.core.changes import change
from project.core.statements import prepared
from project.runtime.models import Leased

logger = logging.getLogger(__name__)

Row = TypeVar("Row", bound=Leased)

MAX_ATTEMPTS = 3
ONE_MORE = F("attempts") + 1
RELEASED = {"lease": None, "attempts": 0}


class LeaseLostError(Exception):
    """The row was stopped, withdrawn or given to another worker."""


@lru_cache
def after(seconds: float) -> Expression:
    # SQLite writes a sum with more digits, which would sort after the very same instant.
    return Now() + timedelta(seconds=seconds) if seconds else Now()


def terms() -> dict[str, Any]:
    """The fields of a new lease."""
    return {"lease": uuid.uuid4(), "due_at": after(settings.SAYSO_LEASE_SECONDS)}


def claim(model: type[Row], row_id: uuid.UUID | str, *, along: str = "") -> Row | None:
    """Lease a row if it is due. It comes `along` with the related row of that name."""
    row_id, lease = uuid.UUID(str(row_id)), terms()
    won = _due(model).update(row_id, **lease, attempts=ONE_MORE)
    return _leased(model).first(row_id, lease["lease"], along=along) if won else None


def update(row: Leased, *values: Any, **fields: Any) -> None:
    """Write to a row, if its lease is still ours. `values` fill the fields' slots, from 2 on."""
    if not _leased(type(row)).update(row.pk, row.lease, *values, **fields):
        raise LeaseLostError


@cache
def _due(model: type[Row]) -> prepared[Row]:
    return prepared(lambda pk: model._base_manager.filter(pk=pk, due_at__lte=Now()))


@cache
def _leased(model: type[Row]) -> prepared[Row]:
    def rows(pk: Any, lease: Any, *values: Any, along: str = "") -> QuerySet[Row]:
        found = model._base_manager.filter(pk=pk, lease=lease)
        return found.select_related(along) if along else found

    return prepared(rows)


@contextmanager
def holding(row: Row, lock: Callable[[Row], Row]) -> Iterator[Row]:
    """A transaction on the row as it is now, locked, if its lease is still ours."""
    with change():
        yield still_held(row, lock(row))


def still_held(claimed: Row, locked: Row) -> Row:
    if locked.lease != claimed.lease:
        raise LeaseLostError
    return locked


@contextmanager
def kept(row: Leased) -> Iterator[None]:
    """Renew the lease during the block. Losing it ends the block quietly."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(settings.SAYSO_LEASE_SECONDS / 3):
            try:
                update(row, due_at=after(settings.SAYSO_LEASE_SECONDS))
            except LeaseLostError:
                return
            except DatabaseError as error:
                logger.warning("A lease was not renewed: %s", error)
            finally:
                connections.close_all()

    threading.Thread(target=renew, daemon=True).start()
    try:
        with suppress(LeaseLostError):
            yield
    finally:
        done.set()
