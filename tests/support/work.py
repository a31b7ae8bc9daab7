"""What the database does for something, counted."""

from django.db import connection, transaction

ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relname ~ %s
"""


def work(load, tables=".", unit=100):
    """The steps of SQLite's machine, per `unit`, or the rows that PostgreSQL reads."""
    if connection.vendor == "sqlite":
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), unit)
        try:
            load()
        finally:
            connection.connection.set_progress_handler(None, 0)
        return len(steps)
    # Rows that earlier tests deleted are still in the indexes. They would count, and sway plans.
    every_table = ", ".join(connection.introspection.table_names())
    with connection.cursor() as cursor:
        cursor.execute(f"VACUUM (FULL, ANALYZE) {every_table}")
    with transaction.atomic(), connection.cursor() as cursor:
        # Tables this small are cheapest read whole.
        for way in ["seqscan", "mergejoin", "hashjoin"]:
            cursor.execute(f"SET LOCAL enable_{way} = off")
        cursor.execute("SET LOCAL jit = off; SET LOCAL random_page_cost = 1")
        (before,) = cursor.execute(ROWS_READ, [tables]).fetchone()
        load()
        return cursor.execute(ROWS_READ, [tables]).fetchone()[0] - before
