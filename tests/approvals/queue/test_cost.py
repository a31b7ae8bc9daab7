"""What the queue's pages cost, as work that is counted."""

from datetime import timedelta
from importlib import import_module
from unittest import mock

from django.apps import apps
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from approvals.models import ApprovalRequest, Rule
from approvals.requests import lifecycle
from approvals.requests.provenance import tracing
from assistant.tools import sources
from tests.approvals.queue.support import group_of, ids, listed, url
from tests.support.copies import add_people, add_waiting
from tests.support.driving import add_rule, vote
from tests.support.work import work

TABLES = "^(approvals_|requests_|assistant_toolcall|open_calls)"


def test_a_filter_that_matches_little_does_not_read_past_the_rest(
    ask, api, auditor, browse, customer, supervisor, supervisor2
):
    add_rule(tool="post_letter", approver_group=group_of("Post", supervisor))
    add_rule(tool="charge", approver_group=group_of("Bank", supervisor, supervisor2))
    common, rare, sasha = ask(to="Ann"), ask("charge", amount="5"), browse(supervisor2)
    # To count 1,000 of a supervisor's 6,000, PostgreSQL rightly reads them all.
    reader = browse(auditor)
    add_people(customer, 5)
    lists = {
        "a tool": lambda: listed(reader.get(url("rows"), {"tool": "charge"})),
        "a group": lambda: listed(sasha.get(url("rows"))),
        "waiting for me": lambda: listed(sasha.get(url("rows"), {"only": "mine"})),
        "the API": lambda: [
            row["id"] for row in api(supervisor2, "get", "/approvals?state=pending").json()["items"]
        ],
    }

    def measured():
        assert all(load() == ids(rare) for load in lists.values())
        return {name: work(load, TABLES) for name, load in lists.items()}

    add_waiting(common, range(1100), people=5)
    short = measured()
    add_waiting(common, range(1100, 6000), people=5)
    assert [name for name, long in measured().items() if long > 1.2 * short[name] + 10] == []


def test_a_search_finds_the_same_among_few_matches_and_many(ask, sam, monkeypatch):
    first, _other, second = ask(to="ORD-1"), ask(to="ORD-2"), ask(to="Bo", text="ORD-1")
    assert listed(sam.get(url("queue"), {"requester": "ord-1"})) == ids(first, second)
    monkeypatch.setattr("approvals.queue.search.MANY", 1)
    assert listed(sam.get(url("queue"), {"requester": "ord-1"})) == ids(first, second)


def test_a_request_moves_to_its_new_groups_list_and_stays_in_its_voters(
    ask, sam, browse, supervisor, supervisor2
):
    post = group_of("Post", supervisor)
    add_rule(approver_group=post, quorum=2)
    request, _unvoted = ask(to="Ann"), ask(to="Bo")
    vote(request.call, supervisor)
    assert listed(browse(supervisor2).get(url("queue"))) == []

    add_rule(name="Second", approver_group=group_of("Bank", supervisor2))
    with transaction.atomic():
        lifecycle.bring_up_to_date(lifecycle.lock(request))
    post.user_set.clear()

    assert listed(browse(supervisor2).get(url("queue"))) == ids(request)
    assert listed(sam.get(url("queue"))) == ids(request)
    vote(request.call, supervisor2, "reject")
    assert ApprovalRequest.objects.filter(pk=request.pk, lane=None).exists()


def every_list(sam, api, supervisor, requests):
    return [
        lambda: sam.get(url("queue")),
        lambda: sam.get(url("rows"), {"shown": ids(*requests)}),
        lambda: sam.get(url("status")),
        lambda: sam.get(url("bulk"), {"decision": "reject", "id": ids(*requests)}),
        lambda: api(supervisor, "get", "/approvals"),
    ]


def test_more_rows_take_no_more_queries_and_no_tracing(ask, sam, api, supervisor, supervisor2):
    def edited(to):
        request = ask(to=to)
        vote(request.call, supervisor2, arguments={"to": f"{to}@example.com"})
        return request

    def costs(load):
        with (
            CaptureQueriesContext(connection) as queries,
            mock.patch.object(tracing, "trace", wraps=tracing.trace) as trace,
            mock.patch.object(sources, "listed", wraps=sources.listed) as tool_lookups,
        ):
            assert load().status_code == 200
        assert trace.call_count == 0
        return len(queries), tool_lookups.call_count

    def queries_to_approve():
        # Each request's tool is looked up here, to tell whether its facts may be stale.
        return costs(lambda: sam.get(url("bulk"), {"decision": "approve", "id": ids(*requests)}))[0]

    add_rule(quorum=2)
    requests = [edited("a")]
    few = [costs(load) for load in every_list(sam, api, supervisor, requests)]
    for_one = queries_to_approve()
    requests += map(edited, "bcd")
    assert [costs(load) for load in every_list(sam, api, supervisor, requests)] == few
    assert queries_to_approve() == for_one


def test_an_automatic_rule_traces_once_and_outside_any_transaction(ask, monkeypatch):
    trace, in_transaction = tracing.trace, []

    def watched(*arguments, **options):
        in_transaction.append(connection.in_atomic_block)
        return trace(*arguments, **options)

    monkeypatch.setattr(tracing, "trace", watched)
    add_rule(tool="post_letter", outcome=Rule.Outcome.AUTOMATIC)

    request = ask(to="ann@example.com", said="Write to ann@example.com.")

    assert request.approved_by_rule
    assert request.call.state == "succeeded"
    assert in_transaction == [False]


def test_the_migration_gives_waiting_requests_the_lanes_that_new_ones_get(ask):
    post, bank = group_of("Post"), group_of("Bank")
    later = {"escalation_group": bank, "escalate_after": timedelta(hours=1)}
    add_rule(tool="post_letter", approver_group=post, **later)
    ask(to="Ann"), ask("charge", amount="5")
    lanes = ApprovalRequest.objects.order_by("created_at").values_list("lane", flat=True)
    expected = [f"post_letter {post.pk} {bank.pk}", "charge 0"]
    assert list(lanes.all()) == expected

    ApprovalRequest.objects.update(lane=None)
    import_module("approvals.migrations.0008_queue_filters").fill_lanes(apps, None)

    assert list(lanes.all()) == expected
