"""Many waiting requests, copied from one in SQL: the ORM takes minutes."""

from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from approvals.models import ApprovalRequest
from assistant.models import Conversation, ToolCall

OTHER_PEOPLE = 5000
# Where the ids of copies start.
FIRST_ID = 1_000_000
ID = f"{FIRST_ID} + n"


def copy(row, numbers, **columns):
    """Copy a row for each `n` of `numbers`, with these columns as SQL."""
    meta = row._meta
    fields = [f for f in meta.concrete_fields if f is not meta.auto_field or f.column in columns]
    names = [f'"{field.column}"' for field in fields]
    values = [columns.get(field.column, name) for field, name in zip(fields, names, strict=True)]
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Without checking a million foreign keys one by one.
            cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute(
            f"INSERT INTO {meta.db_table} ({', '.join(names)}) SELECT {', '.join(values)}"
            f" FROM {meta.db_table}, (WITH RECURSIVE up(n) AS (SELECT {numbers.start} UNION ALL"
            f" SELECT n + 1 FROM up WHERE n + 1 < {numbers.stop}) SELECT n FROM up) AS up"
            " WHERE id = %s",
            [meta.pk.get_db_prep_value(row.pk, connection)],
        )


def key(kind, number="n"):
    return f"md5('{kind}' || ({number}))" + ("::uuid" if connection.vendor == "postgresql" else "")


def seconds_ago():
    if connection.vendor == "postgresql":
        return "now() - n * interval '1 second'"
    return "datetime('now', -n || ' seconds')"


def owner(customer, number="n", people=OTHER_PEOPLE):
    # A tenth of everything is the measured customer's.
    other = f"{FIRST_ID} + mod({number}, {people})"
    return f"CASE WHEN mod({number}, 10) = 0 THEN {customer} ELSE {other} END"


def add_people(like, count=OTHER_PEOPLE):
    names = {"username": "'other' || n", "email": "'other' || n || '@example.com'"}
    copy(like, range(count), id=ID, **names)


@transaction.atomic
def add_waiting(request, numbers, people=OTHER_PEOPLE):
    """Conversations that each wait on a request like this one."""
    call, at = request.call, seconds_ago()
    person, mark = owner(call.requester_id, people=people), "md5('' || n)"
    copy(call.conversation, numbers, id=key("chat"), owner_id=person, updated_at=at)
    copy(
        call,
        numbers,
        id=key("write"),
        conversation_id=key("chat"),
        requester_id=person,
        created_at=at,
        fingerprint=mark,
        original_fingerprint=mark,
    )
    copy(request.revision, numbers, id=ID, request_id=key("request"))
    ids = {"id": key("request"), "call_id": key("write"), "revision_id": ID}
    copy(request, numbers, created_at=at, **ids)
    copy(request.requirements.get(), numbers, request_id=key("request"))


@transaction.atomic
def add_expired(request, numbers, days_ago, people=OTHER_PEOPLE):
    """Conversations whose request expired then."""
    add_waiting(request, numbers, people)
    then = timezone.now() - timedelta(days=days_ago)
    requests = ApprovalRequest.objects.filter(revision__in=[FIRST_ID + n for n in numbers])
    requests.update(state="expired", lane=None, due_at=None, closed_at=then)
    calls = ToolCall.objects.filter(request__in=requests)
    calls.update(state="expired", result_json="{}", ended_at=then)
    Conversation.objects.filter(calls__in=calls).update(updated_at=then)
