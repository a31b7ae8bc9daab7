"""Locks, connections and outages, and the SQL that the ORM lacks."""

from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

from django.db import (
    DEFAULT_DB_ALIAS,
    InterfaceError,
    InternalError,
    OperationalError,
    connection,
    connections,
)
from django.db.models import CharField, Exists, Model

# What a restart, a failover, a deadlock or a session's timeout raises. Trying again may work.
OUTAGE = (OperationalError, InterfaceError, InternalError)
TRIES_IN_AN_OUTAGE = 3

T = TypeVar("T")

# Set where other people's code runs, which may hang: a pooled connection goes back after each use.
BORROWS_BRIEFLY = ContextVar("borrows_briefly", default=False)


class ExistsByRow(Exists):
    """For use under OR or CASE, where PostgreSQL would read the whole inner table for one page."""

    template = "EXISTS(%(subquery)s OFFSET 0)"


def take_turns() -> None:
    """Come before locking several conversations or requests, in a transaction.

    Such transactions then run one at a time, so they cannot deadlock, whatever order they go in.
    On SQLite every transaction does.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext('sayso'))")


def insert_rows(
    model: type[Model], rows: Iterable[Mapping[str, Any]], *, on_conflict: str = ""
) -> None:
    """`bulk_create` for plain values, by column. A column that a row lacks gets its default.

    It takes a fraction of the time, during all of which SQLite lets nobody else write.
    """
    database = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in model._meta.fields if not field.primary_key]
    columns = [(field.attname, field.get_default()) for field in fields]
    values = [[row.get(name, default) for name, default in columns] for row in rows]
    # Text and null go as they are.
    for at, field in enumerate(fields):
        for row in [] if isinstance(field, CharField) else values:
            if row[at] is not None:
                row[at] = field.get_db_prep_save(row[at], database)
    names, marks = ", ".join(field.attname for field in fields), ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({marks})"  # noqa: S608
    if values:
        with database.cursor() as cursor:
            cursor.executemany(statement + (on_conflict and f" ON CONFLICT {on_conflict}"), values)


def through_an_outage(work: Callable[[], T]) -> T:
    """Do `work`, which must be safe to repeat, even if the database drops it halfway."""
    for _ in range(TRIES_IN_AN_OUTAGE - 1):
        try:
            return work()
        except OUTAGE:
            # The next try waits for a new connection.
            connection.close()
    return work()


def release_connection() -> None:
    """Give this thread's connection back to the pool before a long wait."""
    if connection.in_atomic_block:
        raise RuntimeError("No transaction may span a network call.")
    connection.close()
