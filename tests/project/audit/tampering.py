"""What someone with full rights to the database can do to the record."""

from contextlib import contextmanager
from io import StringIO

from django.core.management import CommandError, call_command
from django.db import connection, transaction

from project.audit import chain, triggers
from project.audit.models import Event, Link, Payload


@contextmanager
def unguarded():
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL session_replication_role = replica")
        else:
            for table in triggers.TABLES:
                for verb in ["update", "delete"]:
                    cursor.execute(f"DROP TRIGGER {table}_no_{verb}")
        yield
    triggers.install()


def delete(events):
    ids = list(events.values_list("pk", flat=True))
    for model, field in [(Link, "event"), (Payload, "event"), (Event, "pk")]:
        model.objects.filter(**{f"{field}__in": ids}).delete()


def forge(like, **changes):
    """A new event whose payload matches its hash."""
    fields = Event.objects.filter(pk=like.pk).values().get() | {"id": None} | changes
    event = Event.objects.create(**fields)
    Payload.objects.create(event=event, salt=like.payload.salt, text=like.payload.text)
    return event


def recompute_chain():
    with unguarded():
        Link.objects.all().delete()
    chain.seal(since=None)


def audit(*arguments):
    """What the command prints. It raises `CommandError` where it would exit non-zero."""
    output = StringIO(newline="")
    call_command("audit", *map(str, arguments), stdout=output)
    return output.getvalue()


def failure(*arguments):
    """The last words of `audit verify`, which must fail."""
    try:
        output = audit("verify", *arguments)
    except CommandError as error:
        return str(error)
    raise AssertionError(f"It verified:\n{output}")
