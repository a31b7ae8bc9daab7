from typing import Any

from django.db import migrations

import project.audit.models

# This fires no row's trigger. What is no hash is kept too, for verification to report.
TO_BYTES = """
ALTER TABLE audit_event ALTER payload_hash TYPE bytea USING CASE
    WHEN payload_hash ~ '^([0-9a-f][0-9a-f])*$' THEN decode(payload_hash, 'hex')
    ELSE convert_to(payload_hash, 'UTF8')
END
"""


def to_bytes(apps: Any, schema_editor: Any) -> None:
    # In SQLite the column takes bytes as it is, and older rows keep their digits.
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(TO_BYTES)


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_search")]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.RunPython(to_bytes)],
            state_operations=[
                migrations.AlterField(
                    model_name="event",
                    name="payload_hash",
                    field=project.audit.models.HashField(
                        max_length=64, verbose_name="payload hash"
                    ),
                )
            ],
        )
    ]
