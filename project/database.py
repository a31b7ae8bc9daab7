from django.db import connection


def release_connection() -> None:
    """Give this thread's connection back to the pool before a long wait."""
    if connection.in_atomic_block:
        raise RuntimeError("No transaction may span a network call.")
    connection.close()
