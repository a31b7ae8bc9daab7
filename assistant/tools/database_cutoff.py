import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import OperationalError, connection


class Revocable:
    """One thread's use of the database, which another thread can end.

    SQLite has one write lock and no time limit on holding it, so a transaction that hangs would
    stop the whole site. PostgreSQL ends such a session by itself.
    """

    def __init__(self) -> None:
        self._querying = threading.Lock()
        self._is_revoked = False
        self._sqlite: sqlite3.Connection | None = None

    @contextmanager
    def granted(self) -> Iterator[None]:
        with connection.execute_wrapper(self._execute):
            try:
                yield
            finally:
                with self._querying:
                    connection.close()

    def revoke(self) -> None:
        """Refuse its further queries and, on SQLite, roll back what it has not committed."""
        self._is_revoked = True
        if connection.vendor == "sqlite":
            # The thread may have committed, or closed its connection, just now.
            with self._querying, suppress(sqlite3.Error):
                if self._sqlite:
                    self._sqlite.rollback()

    def _execute(self, execute: Callable[..., Any], *query: Any) -> Any:
        with self._querying:
            if self._is_revoked:
                raise OperationalError("This work has run out of time.")
            if connection.vendor == "sqlite":
                self._sqlite = connection.connection
                # Stops a query that is under way.
                self._sqlite.set_progress_handler(lambda: self._is_revoked, 100_000)
            return execute(*query)
