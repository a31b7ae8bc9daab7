"""Run in a site's `shell`: makes a release's schema in the empty database, and puts its rows in.

Times move on so that the site was stopped a minute ago, and no deadline has passed. Those of the
audit record are signed, and stay.
"""

import json
from datetime import datetime, timedelta

from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone


def load(kept):
    tables = read_tables(kept / "rows.jsonl")
    applied = [(row["app"], row["name"]) for row in tables.pop("django_migrations")]
    released = MigrationExecutor(connection).migrate(applied).apps
    by_table = {m._meta.db_table: m for m in released.get_models(include_auto_created=True)}
    stopped_at = datetime.fromisoformat(json.loads((kept / "held.json").read_text())["at"])
    since = timezone.now() - timedelta(minutes=1) - stopped_at

    with transaction.atomic(), connection.cursor() as cursor:
        for table, rows in tables.items():
            fields = by_table[table]._meta.fields
            shift = timedelta() if table.startswith("audit_") else since
            columns = ", ".join(connection.ops.quote_name(field.column) for field in fields)
            cursor.executemany(
                f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})",
                [[stored(field, row[field.column], shift) for field in fields] for row in rows],
            )
        sequences = connection.ops.sequence_reset_sql(no_style(), by_table.values())
        triggers = json.loads((kept / "triggers.json").read_text())[connection.vendor]
        for statement in sequences + triggers:
            cursor.execute(statement)


def read_tables(path):
    tables = {}
    for line in map(json.loads, path.read_bytes().splitlines()):
        if isinstance(line, dict):
            columns, rows = line["columns"], tables.setdefault(line["table"], [])
        else:
            rows.append(dict(zip(columns, line, strict=True)))
    return tables


def stored(field, value, shift):
    value = (
        bytes.fromhex(value) if isinstance(field, models.BinaryField) else field.to_python(value)
    )
    if isinstance(value, datetime):
        value += shift
    return field.get_db_prep_save(value, connection)
