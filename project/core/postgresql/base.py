"""Django's PostgreSQL backend, with a pool that gets over a restart of the server at once.

The pool's own health check costs a round trip for every use, and it sleeps ever longer between
one dead connection and the next: after a restart, the first requests would time out.
"""

import select
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper
from django.utils.functional import cached_property

from project.core.database import BORROWS_BRIEFLY


class BriefCursor(CursorWrapper):
    """The last of these to close gives the connection back, unless a transaction needs it."""

    def close(self) -> None:
        self.cursor.close()
        self.db.brief_cursors.discard(self)
        if not self.db.brief_cursors and self.db.connection and self.db.autocommit:
            self.db.close()


class DatabaseWrapper(base.DatabaseWrapper):
    @cached_property
    def brief_cursors(self) -> set[BriefCursor]:
        return set()

    def make_cursor(self, cursor: Any) -> CursorWrapper:
        if not BORROWS_BRIEFLY.get():
            return super().make_cursor(cursor)
        self.brief_cursors.add(brief := BriefCursor(cursor, self))
        return brief

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        while self.pool and _was_hung_up(connection):
            connection.close()
            self.pool.putconn(connection)
            connection = super().get_new_connection(conn_params)
        return connection


def _was_hung_up(idle: psycopg.Connection[Any]) -> bool:
    # A server has nothing to say to an idle connection but goodbye.
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))
