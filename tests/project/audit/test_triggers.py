"""The database itself refuses to change the record."""

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, models

from project.audit import checkpoints, triggers
from project.audit.models import Checkpoint, Event, Link, Payload


def refuses(statement):
    with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
        cursor.execute(statement)


def test_no_row_can_be_changed_replaced_or_removed(people):
    checkpoints.make()

    for model in [Event, Payload, Link, Checkpoint]:
        table, key = model._meta.db_table, model._meta.pk.column
        refuses(f"UPDATE {table} SET {key} = {key}")
        refuses(f"DELETE FROM {table}")
        if connection.vendor == "postgresql":
            refuses(f"TRUNCATE {table} CASCADE")
        else:
            refuses(f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}")


def test_a_payload_can_be_emptied_only_in_the_name_of_an_erasure(people):
    refuses("UPDATE audit_payload SET text = '', salt = '', subject_id = NULL")
    refuses("UPDATE audit_payload SET text = '{}', salt = '', erased_by_id = event_id")


def test_the_triggers_survive_a_migration_that_rebuilds_their_tables(people):
    for model, name in [(Event, "tool"), (Payload, "salt")]:
        old, new = model._meta.get_field(name), models.CharField(max_length=99)
        new.set_attributes_from_name(name)
        new.model = model
        if connection.vendor == "sqlite" or model is Event:
            with connection.schema_editor() as editor:
                editor.alter_field(model, old, new)
                editor.alter_field(model, new, old)
    assert bool(triggers.missing()) == (connection.vendor == "sqlite")

    call_command("migrate", verbosity=0)

    assert triggers.missing() == {}
    refuses("UPDATE audit_event SET tool = 'x'")
    refuses("DELETE FROM audit_payload")
