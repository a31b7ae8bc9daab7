"""Database triggers that make the record append-only.

They are installed after every `migrate` rather than by one migration, because SQLite drops a
table's triggers whenever a migration rebuilds it.
"""

from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction

MESSAGE = "The audit record is append-only."

# For each table, what finds the row that a new one would replace.
TABLES = {
    "audit_event": "id = NEW.id",
    "audit_payload": "event_id = NEW.event_id",
    "audit_link": "position = NEW.position OR event_id = NEW.event_id",
    "audit_checkpoint": "position = NEW.position",
}

# The one change that is allowed. Verification checks that a signed erasure stands behind it.
IS_ERASURE = (
    "OLD.erased_by_id IS NULL AND NEW.erased_by_id IS NOT NULL AND NEW.event_id = OLD.event_id "
    "AND NEW.text = '' AND NEW.salt = '' AND NEW.subject_id IS NULL"
)

POSTGRESQL_FUNCTION = f"""
CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}';
END $$
"""


def install(**kwargs: Any) -> None:
    if not set(TABLES) <= set(connection.introspection.table_names()) or not (lacking := missing()):
        return
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(POSTGRESQL_FUNCTION)
        for statement in lacking.values():
            cursor.execute(statement)


def missing() -> dict[str, str]:
    """The triggers that are absent or disabled, each with the statement that makes it."""
    if connection.vendor == "postgresql":
        wanted = dict(_postgresql())
        query = (
            "SELECT tgname FROM pg_trigger WHERE tgenabled = 'O' AND pg_table_is_visible(tgrelid)"
        )
    else:
        wanted, query = dict(_sqlite()), "SELECT name FROM sqlite_master WHERE type = 'trigger'"
    with connection.cursor() as cursor:
        cursor.execute(query)
        present = {name for (name,) in cursor.fetchall()}
    return {name: statement for name, statement in wanted.items() if name not in present}


def _when_updated(table: str) -> str:
    return f"WHEN (NOT ({IS_ERASURE}))" if table == "audit_payload" else ""


def _postgresql() -> Iterator[tuple[str, str]]:
    for table in TABLES:
        scopes = {"update": f"ROW {_when_updated(table)}", "delete": "ROW", "truncate": "STATEMENT"}
        for verb, scope in scopes.items():
            name = f"{table}_no_{verb}"
            head = f"CREATE OR REPLACE TRIGGER {name} BEFORE {verb} ON {table}"
            yield name, f"{head} FOR EACH {scope} EXECUTE FUNCTION audit_refuse()"


def _sqlite() -> Iterator[tuple[str, str]]:
    for table, replaced in TABLES.items():
        # INSERT OR REPLACE deletes a row without firing its delete trigger.
        replaces = f"WHEN EXISTS (SELECT 1 FROM {table} WHERE {replaced})"  # noqa: S608
        for name, verb, condition in [
            (f"{table}_no_update", "UPDATE", _when_updated(table)),
            (f"{table}_no_delete", "DELETE", ""),
            (f"{table}_no_replace", "INSERT", replaces),
        ]:
            head = f"CREATE TRIGGER {name} BEFORE {verb} ON {table} {condition}"
            yield name, f"{head} BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
