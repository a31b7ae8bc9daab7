"""Pages, the sweep and the commands, on a small database and then on a large one."""

import time
from statistics import median

from django.contrib.auth.models import Group
from django.db import connection
from django.test import Client, override_settings

from approvals.models import ApprovalRequest
from assistant.models import Conversation, ToolCall
from project.accounts.models import User
from project.accounts.tokens import create_token
from project.audit.models import Event
from tests.benchmarks import commands, model
from tests.benchmarks.in_process import Sayso, run_periodic_jobs
from tests.benchmarks.table import Row
from tests.support.copies import add_people, add_waiting, copy, key, owner, seconds_ago
from tests.support.past import Past

WAITING, CALLS = 100_000, 1_000_000
SMALL = 1000
RARE = "post_letter"
SEARCHES = {
    "calls, by tool": f"assistant/toolcall/?q={RARE}",
    "calls, by person": "assistant/toolcall/?q=customer2",
    "accounts": "accounts/user/?q=other77@example.com",
    "tenants": "accounts/tenant/?q=nobody",
    "orders": "helpdesk/order/?q=nobody",
    "tickets": "helpdesk/ticket/?q=nobody",
    "refunds": "helpdesk/refund/?q=nobody",
    "articles": "helpdesk/article/?q=nobody",
}


def add_finished_calls(request, count):
    read, chat = request.call.conversation.calls.get(kind="read"), f"mod(n, {WAITING})"
    place = {"conversation_id": key("chat", chat), "step": "1", "index": f"n / {WAITING}"}
    place["created_at"] = seconds_ago()
    copy(read, range(count), id=key("read"), requester_id=owner(read.requester_id, chat), **place)


def add_beginnings(numbers):
    """The overview finds conversations by these events."""
    event = Event.objects.filter(kind="conversation.started").earliest("pk")
    copy(event, numbers, conversation_id=key("past"), at=seconds_ago())


def add_rare(request):
    """Leave this request and its copies to one group. One more, the newest, is unlike them."""
    common, rare = (Group.objects.create(name=name) for name in ["Common", "Rare"])
    User.objects.get(username="supervisor").groups.add(common, rare)
    User.objects.get(username="supervisor2").groups.add(rare)
    add_waiting(request, range(-10, -9))
    newest = ApprovalRequest.objects.latest("created_at")
    ToolCall.objects.filter(request=newest).update(tool=RARE, arguments_json='{"to":"ORD-77"}')
    for each, group in [(request, common), (newest, rare)]:
        each.requirements.update(group=group)
        each.required = list(each.requirements.all())
        each.save()


def page(username, path, rows=None):
    user = User.objects.get(username=username)
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    headers = {"Authorization": f"Bearer {create_token(user, actor=None)}"}

    def load():
        response = client.get(path, headers=headers)
        assert response.status_code == 200, path
        assert rows in (None, response.text.count("data-id="))

    return load


def timings(jobs):
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")

    def milliseconds(job):
        times = []
        while len(times) < 21 and (len(times) < 3 or sum(times) < 2):
            started = time.perf_counter()
            job()
            times.append(time.perf_counter() - started)
        return 1000 * median(times)

    return {name: milliseconds(job) for name, job in jobs.items()}


def measure():
    # Without the help desk's tools, one of which has the name of the benchmarks' own.
    with override_settings(SAYSO_TOOLS=["tests.benchmarks.tools", "tests.support.tools"]):
        yield from at_both_sizes(Sayso().ask(model.message("waiting")))


def pages(request):
    file = request.call.requester.attachments.exclude(entry=None).first()
    refresh = f"/conversations/{request.call.conversation_id}/transcript/"
    return {
        "The queue page": page("supervisor", "/approvals/"),
        "The queue in the API": page("supervisor", "/api/v1/approvals?state=pending"),
        "Requests in any state, in the API": page("supervisor", "/api/v1/approvals"),
        "The queue, for a rare tool": page("supervisor", f"/approvals/?tool={RARE}", rows=1),
        "The queue, for a rare word": page("supervisor", "/approvals/?requester=ORD-77", rows=1),
        "The queue, for a rare status": page("supervisor", "/approvals/?only=stuck", rows=0),
        "The queue of a group that is asked little": page("supervisor2", "/approvals/", rows=1),
        "The same in the API": page("supervisor2", "/api/v1/approvals?state=pending"),
        "The chat page with its list": page("customer", "/"),
        "A chat's refresh, for a supervisor": page("supervisor", refresh),
        "A customer's tickets": page("customer2", "/helpdesk/tickets/"),
        "The inbox of tickets": page("supervisor", "/helpdesk/"),
        "The refunds to pay": page("supervisor", "/helpdesk/refunds/"),
        "The admin's list of calls": page("admin", "/admin/assistant/toolcall/"),
        "The admin's first page": page("admin", "/admin/"),
        **{
            f"The admin's search of {name}": page("admin", f"/admin/{path}")
            for name, path in SEARCHES.items()
        },
        "The auditors' overview": page("auditor", "/audit/overview/"),
        "A file's download": page("customer", f"/attachments/{file.pk}/"),
        "A file's download in the API": page("customer", f"/api/v1/attachments/{file.pk}"),
        "The sweep and every periodic job": run_periodic_jobs,
    }


def at_both_sizes(request):
    run_periodic_jobs()
    # Or `after_restore` would have every copy to mark as unknown.
    ToolCall.objects.filter(request=request).update(effect="database")
    request = ApprovalRequest.objects.get(pk=request.pk)
    add_people(request.call.requester)
    add_rare(request)
    past = Past(request.call.conversation)

    def figures(numbers):
        add_waiting(request, numbers)
        past.add(numbers)
        add_beginnings(numbers)
        times, jobs = timings(pages(request)), commands.jobs(request)
        found = {name: (ms, None) for name, ms in times.items()}
        return found | {name: commands.cost(job) for name, job in jobs.items()}

    small = figures(range(SMALL))
    add_finished_calls(request, CALLS - WAITING)
    large = figures(range(SMALL, WAITING))
    assert ApprovalRequest.objects.filter(state="pending").count() >= WAITING
    assert ToolCall.objects.count() >= CALLS
    assert Conversation.objects.filter(owner=request.call.requester).count() >= WAITING / 10
    for name, (ms, megabytes) in large.items():
        small_ms, small_megabytes = small[name]
        text = f"{ms:.1f} ms, {ms / small_ms:.2f}x its {small_ms:.1f} ms at 1,000"
        if megabytes is not None:
            text += f"; {megabytes:.1f} MB, from {small_megabytes:.1f}"
        yield Row(f"{name}, at 100,000 waiting", text, "2x", ms <= 2 * small_ms)
