from django.db import connection
from django.db.models import Exists


class ExistsByRow(Exists):
    """For use under OR or CASE, where PostgreSQL would read the whole inner table for one page."""

    template = "EXISTS(%(subquery)s OFFSET 0)"


def release_connection() -> None:
    """Give this thread's connection back to the pool before a long wait."""
    if connection.in_atomic_block:
        raise RuntimeError("No transaction may span a network call.")
    connection.close()
