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
from typing import Any, TypeVar

from django.conf import settings
from django.db import DatabaseError, connections, transaction
from django.db.models import Expression, F, QuerySet
from django.db.models.functions import Now

from project.runtime.models import Leased

logger = logging.getLogger(__name__)

Row = TypeVar("Row", bound=Leased)

MAX_ATTEMPTS = 3
RELEASED = {"lease": None, "attempts": 0}


class LeaseLostError(Exception):
    """The row was stopped, withdrawn or given to another worker."""


def after(seconds: float) -> Expression:
    # SQLite writes a sum with more digits, which would sort after the very same instant.
    return Now() + timedelta(seconds=seconds) if seconds else Now()


def claim(rows: QuerySet[Row], row_id: uuid.UUID | str) -> Row | None:
    lease = uuid.uuid4()
    won = rows.filter(pk=row_id, due_at__lte=Now()).update(
        lease=lease, due_at=after(settings.SAYSO_LEASE_SECONDS), attempts=F("attempts") + 1
    )
    return rows.filter(pk=row_id, lease=lease).first() if won else None


def update(row: Leased, **fields: Any) -> None:
    """Write to a row, if its lease is still ours."""
    rows = type(row)._default_manager.filter(pk=row.pk, lease=row.lease, lease__isnull=False)
    if not rows.update(**fields):
        raise LeaseLostError


@contextmanager
def holding(row: Row, lock: Callable[[Row], Row]) -> Iterator[Row]:
    """A transaction on the row as it is now, locked, if its lease is still ours."""
    with transaction.atomic(durable=True):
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
