"""The queue, the chat list and the sweep, on a small database and then on a large one."""

import time
from statistics import median

from django.db import connection, transaction
from django.test import Client

from approvals.models import ApprovalRequest
from assistant.models import Conversation, ToolCall
from project.accounts.models import User
from project.accounts.tokens import create_token
from tests.benchmarks import model
from tests.benchmarks.in_process import Sayso, run_periodic_jobs
from tests.benchmarks.table import Row

WAITING, CALLS = 100_000, 1_000_000
SMALL = 1000
OTHER_PEOPLE = 5000


def copy(row, numbers, **columns):
    """Copy a row for each `n` of `numbers`, with these columns as SQL: the ORM takes minutes."""
    meta = row._meta
    fields = [f for f in meta.concrete_fields if f is not meta.auto_field or f.column in columns]
    names = [f'"{field.column}"' for field in fields]
    values = [columns.get(field.column, name) for field, name in zip(fields, names, strict=True)]
    with transaction.atomic(), connection.cursor() as cursor:
        # Without checking a million foreign keys one by one.
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute(
            f"INSERT INTO {meta.db_table} ({', '.join(names)}) SELECT {', '.join(values)}"
            f" FROM {meta.db_table}, generate_series(%s, %s) AS n WHERE id = %s",
            [numbers.start, numbers.stop - 1, row.pk],
        )


def key(kind, number="n"):
    return f"md5('{kind}' || {number})::uuid"


def owner(customer, number="n"):
    # A tenth of everything is the measured customer's.
    other = f"1000000 + mod({number}, {OTHER_PEOPLE})"
    return f"CASE WHEN mod({number}, 10) = 0 THEN {customer} ELSE {other} END"


def add_waiting(request, numbers):
    """Conversations that each wait on a request like this one."""
    call, at = request.call, "now() - n * interval '1 second'"
    person, mark = owner(call.requester_id), "md5(n::text)"
    copy(call.conversation, numbers, id=key("chat"), owner_id=person, updated_at=at)
    copy(
        call,
        numbers,
        id=key("write"),
        conversation_id=key("chat"),
        requester_id=person,
        fingerprint=mark,
        original_fingerprint=mark,
    )
    ids = {"id": key("request"), "call_id": key("write"), "revision_id": "1000000 + n"}
    copy(request, numbers, created_at=at, **ids)
    copy(request.revision, numbers, id="1000000 + n", request_id=key("request"))
    copy(request.requirements.get(), numbers, request_id=key("request"))


def add_finished_calls(request, count):
    read, chat = request.call.conversation.calls.get(kind="read"), f"mod(n, {WAITING})"
    place = {"conversation_id": key("chat", chat), "step": "1", "index": f"n / {WAITING}"}
    copy(read, range(count), id=key("read"), requester_id=owner(read.requester_id, chat), **place)


def page(username, path):
    user = User.objects.get(username=username)
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    headers = {"Authorization": f"Bearer {create_token(user, actor=None)}"}

    def load():
        assert client.get(path, headers=headers).status_code == 200

    return load


def timings(jobs):
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")

    def milliseconds(job):
        started = time.perf_counter()
        job()
        return 1000 * (time.perf_counter() - started)

    return {name: median(milliseconds(job) for _ in range(21)) for name, job in jobs.items()}


def measure():
    request = Sayso().ask(model.message("waiting"))
    run_periodic_jobs()
    request.refresh_from_db()
    copy(request.call.requester, range(OTHER_PEOPLE), id="1000000 + n", username="'other' || n")
    jobs = {
        "The queue page": page("supervisor", "/approvals/"),
        "The queue in the API": page("supervisor", "/api/v1/approvals?state=pending"),
        "The chat page with its list": page("customer", "/"),
        "The sweep and every periodic job": run_periodic_jobs,
    }
    add_waiting(request, range(SMALL))
    small = timings(jobs)

    add_finished_calls(request, CALLS - WAITING)
    add_waiting(request, range(SMALL, WAITING))
    assert ApprovalRequest.objects.filter(state="pending").count() >= WAITING
    assert ToolCall.objects.count() >= CALLS
    assert Conversation.objects.filter(owner=request.call.requester).count() >= WAITING / 10
    for name, large in timings(jobs).items():
        figures = f"{large:.1f} ms, {large / small[name]:.2f}x its {small[name]:.1f} ms at 1,000"
        yield Row(f"{name}, at 100,000 waiting", figures, "2x", large <= 2 * small[name])
