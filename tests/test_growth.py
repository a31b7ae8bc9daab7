"""Pages and jobs do no more work for rows that they do not show."""

from unittest import mock

import pytest
from django.test import Client

from approvals import staffing
from approvals.actions import notes
from assistant.admin import CallAdmin
from assistant.attachments import uploads
from assistant.models import ToolCall
from project.accounts.models import supervisors
from tests.benchmarks.in_process import queries
from tests.support.copies import add_people, add_waiting, copy, key, seconds_ago
from tests.support.driving import request_for, vote
from tests.support.model_server import call
from tests.support.past import Past
from tests.support.work import work


@pytest.fixture
def page():
    def page(user, path):
        client = Client()
        client.force_login(user)

        def load():
            assert client.get(path).status_code == 200

        return load

    return page


@pytest.fixture
def grown(chat, customer, supervisor):
    """Those of the jobs whose work grows with everybody's rows."""
    request = request_for(chat.propose(call("post_letter", to="Ann")))
    notes.ask(request, "Why?", actor=supervisor)
    add_people(customer, 5)
    past = Past(chat.conversation, people=5)

    def measured(jobs, numbers):
        add_waiting(request, numbers, people=5)
        past.add(numbers)
        return {name: work(job) for name, job in jobs.items()}

    def grown(jobs):
        few, many = measured(jobs, range(400)), measured(jobs, range(400, 2000))
        return {name: (few[name], n) for name, n in many.items() if n > 1.2 * few[name] + 10}

    return grown


def test_a_chat_reads_nobody_elses_requests(grown, page, chat, customer, supervisor):
    refresh = f"/conversations/{chat.conversation.pk}/transcript/"
    assert not grown({"owner": page(customer, refresh), "supervisor": page(supervisor, refresh)})


def test_the_conversation_list_reads_only_as_far_as_its_page(grown, page, customer):
    paths = ["/conversations/", "/conversations/?q=please"]
    assert not grown({path: page(customer, path) for path in paths})


def test_ticket_lists_read_only_their_own(grown, page, api, customer2, supervisor):
    def closed():
        assert api(supervisor, "get", "/tickets?status=closed&limit=5").json()["count"] > 5

    with mock.patch("project.web.pagination.MOST_COUNTED", 10):
        assert not grown({"own": page(customer2, "/helpdesk/tickets/"), "closed": closed})


def test_the_admin_finds_the_latest_calls_without_sorting_them_all(grown):
    latest = ToolCall.objects.order_by(*CallAdmin.ordering, "-pk")
    assert not grown({"calls": lambda: list(latest.select_related("requester")[:100])})


def test_finding_supervisors_reads_no_other_account(grown):
    assert not grown({"supervisors": lambda: list(supervisors())})


def test_clearing_up_reads_only_what_is_due(grown):
    assert not grown({"files": uploads.clear_unsent})


def test_finding_stuck_requests_reads_only_the_oldest(grown, monkeypatch):
    monkeypatch.setattr(staffing, "SEARCHED", 100)
    assert not grown({"stuck": staffing.stuck})


def test_the_list_of_refunds_reads_none_that_is_paid(page, chat, auditor):
    chat.propose(call("post_letter", to="Ann"))
    past, refunds = Past(chat.conversation), page(auditor, "/helpdesk/refunds/")

    def work_with(numbers):
        paid = {"call_id": key("refund"), "paid_at": seconds_ago()}
        copy(past.refund, numbers, **paid)
        return work(refunds)

    assert work_with(range(400)) * 1.2 + 10 > work_with(range(400, 4000))


def test_the_admin_finds_a_persons_calls_without_reading_the_rest(page, chat, customer, people):
    request = request_for(chat.propose(call("post_letter", to="Ann")))
    add_people(customer, 5)
    search = page(people["admin"], "/admin/assistant/toolcall/?q=customer2")
    few = work(search)
    add_waiting(request, range(2000), people=5)
    assert work(search) < 1.2 * few + 10


def test_a_search_of_the_queue_reads_only_the_accounts_that_wait(page, chat, customer, supervisor):
    chat.propose(call("post_letter", to="Ann"))
    search = page(supervisor, "/approvals/?requester=nobody")
    few = work(search)
    add_people(customer, 2000)
    assert work(search) < 1.2 * few + 10


def test_a_refresh_reads_no_votes_of_a_request_that_is_over(page, chat, customer, supervisor):
    vote(chat.propose(call("post_letter", to="Ann")), supervisor)
    refresh = page(customer, f"/conversations/{chat.conversation.pk}/transcript/")
    with queries() as seen:
        refresh()
    assert [sql for sql in seen if "approvals_vote" in sql] == []
    assert any("approvals_question" in sql for sql in seen)
