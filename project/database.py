from django.db import InterfaceError, InternalError, OperationalError, connection
from django.db.models import Exists

# What a restart, a failover, a deadlock or a session's timeout raises. Trying again may work.
OUTAGE = (OperationalError, InterfaceError, InternalError)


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


def release_connection() -> None:
    """Give this thread's connection back to the pool before a long wait."""
    if connection.in_atomic_block:
        raise RuntimeError("No transaction may span a network call.")
    connection.close()
