"""Django's PostgreSQL backend, with a pool that gets over a restart of the server at once.

The pool's own health check costs a round trip for every use, and it sleeps ever longer between
one dead connection and the next: after a restart, the first requests would time out.
"""

import select
from typing import Any

import psycopg
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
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
