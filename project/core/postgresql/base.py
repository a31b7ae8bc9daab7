"""Django's PostgreSQL backend, with a pool that gets over a restart of the server at once.

The pool's own health check costs a round trip for every use, and it sleeps ever longer between
one dead connection and the next: after a restart, the first requests would time out.

It also works through PgBouncer, which refuses settings at start-up and may give each transaction
another session of the server's.
"""

import select
from typing import Any
from weakref import WeakSet

import psycopg
from django.db.backends.postgresql import base, operations
from django.db.backends.utils import CursorWrapper
from django.utils.functional import cached_property
from psycopg.pq import ExecStatus

from project.core.database import BORROWS_BRIEFLY
from project.core.statements import RUNS_OFTEN

_through_a_pooler: WeakSet[psycopg.Connection[Any]] = WeakSet()


class BriefCursor(CursorWrapper):
    """The last of these to close gives the connection back, unless a transaction needs it."""

    def close(self) -> None:
        self.cursor.close()
        self.db.brief_cursors.discard(self)
        if not self.db.brief_cursors and self.db.connection and self.db.autocommit:
            self.db.close()


class DatabaseOperations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: str, params: Any) -> str:
        # psycopg keeps no text of a prepared statement.
        return super().last_executed_query(cursor, sql, params) or self.compose_sql(sql, params)


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    isolation_level: psycopg.IsolationLevel

    @cached_property
    def brief_cursors(self) -> set[BriefCursor]:
        return set()

    def make_cursor(self, cursor: Any) -> CursorWrapper:
        if not BORROWS_BRIEFLY.get():
            return super().make_cursor(cursor)
        self.brief_cursors.add(brief := BriefCursor(cursor, self))
        return brief

    def create_cursor(self, name: str | None = None) -> Any:
        # Planning a statement costs the server more than running it. Only this kind keeps plans.
        keeps_plans = RUNS_OFTEN.get() and self.connection not in _through_a_pooler
        self.connection.cursor_factory = base.ServerBindingCursor if keeps_plans else base.Cursor
        return super().create_cursor(name)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        while self.pool and _was_hung_up(connection):
            connection.close()
            self.pool.putconn(connection)
            connection = super().get_new_connection(conn_params)
        return connection

    def chunked_cursor(self) -> Any:
        self.ensure_connection()
        # The next fetch might go to a session that has no such cursor.
        if self.autocommit and self.connection in _through_a_pooler:
            return self.cursor()
        return super().chunked_cursor()

    def _configure_connection(self, connection: psycopg.Connection[Any]) -> bool:
        """Runs once for a connection, not for each use."""
        super()._configure_connection(connection)  # type: ignore[misc]
        found = connection.execute(f"SELECT pg_backend_pid(); {self._settings('SESSION')}")
        # A pooler makes up the process id that it greets a client with.
        if found.fetchone() != (connection.info.backend_pid,):
            _through_a_pooler.add(connection)
        else:
            connection.prepare_threshold = 0
        return True

    def _set_autocommit(self, autocommit: bool) -> None:
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if autocommit or self.connection not in _through_a_pooler:
            return
        # In place of psycopg's own BEGIN, so the settings cost no round trip.
        level = self.isolation_level.name.replace("_", " ")
        begin = f"BEGIN ISOLATION LEVEL {level}; {self._settings('LOCAL')}"
        with self.wrap_database_errors:
            result = self.connection.pgconn.exec_(begin.encode())
            if result.status != ExecStatus.COMMAND_OK:
                problem = result.get_error_message()
                self.close()
                raise psycopg.OperationalError(problem)

    def _settings(self, scope: str) -> str:
        pause = int(1000 * self.settings_dict["LONGEST_PAUSE_SECONDS"])
        # Compiling a query takes longer than running any that a page makes.
        return f"SET {scope} jit = off; SET {scope} idle_in_transaction_session_timeout = {pause}"


def _was_hung_up(idle: psycopg.Connection[Any]) -> bool:
    # A server has nothing to say to an idle connection but goodbye.
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))
