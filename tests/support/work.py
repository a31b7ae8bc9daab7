"""What the database does for something, counted."""

from django.db import connection, transaction

ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relname ~ %s
"""


def work(load, tables="."):
    """The steps of SQLite's machine, in hundreds, or the rows that PostgreSQL reads."""
    if connection.vendor == "sqlite":
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 100)
        try:
            load()
        finally:
            connection.connection.set_progress_handler(None, 0)
        return len(steps)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("ANALYZE")
        # Tables this small are cheapest read whole.
        for way in ["seqscan", "bitmapscan", "mergejoin", "hashjoin"]:
            cursor.execute(f"SET LOCAL enable_{way} = off")
        cursor.execute("SET LOCAL jit = off")
        (before,) = cursor.execute(ROWS_READ, [tables]).fetchone()
        load()
        return cursor.execute(ROWS_READ, [tables]).fetchone()[0] - before
