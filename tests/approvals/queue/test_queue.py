from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.models import ApprovalRequest, WritePause
from approvals.queue import lists
from approvals.queue.views import queue
from assistant.helpdesk.actions import tickets
from assistant.tools import ToolError
from tests.approvals.queue.support import actors, group_of, ids, listed, text, url
from tests.support.driving import add_rule, approve, reject, settle, vote


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    monkeypatch.setattr(queue, "PAGE_SIZE", 2)


def follow(client, response, rel):
    href = response.text.split(f'rel="{rel}" href="')[1].split('"')[0]
    return client.get(unescape(href))


def test_it_lists_the_oldest_first_with_a_count_in_the_title_and_the_nav(ask, sam):
    first, second = ask(to="Ann"), ask(to="Bo")
    page = sam.get(url("queue"))
    assert listed(page) == ids(first, second)
    assert "<title>(2) Approvals" in page.text
    assert 'id="nav-count" class="count">2<' in sam.get("/").text


def test_counts_stop_at_their_limit(ask, sam, monkeypatch):
    monkeypatch.setattr(lists, "MOST_COUNTED", 2)
    ask(to="Ann"), ask(to="Bo")
    assert "<title>(2) " in sam.get(url("queue")).text
    ask(to="Cy")
    assert "<title>(2+) " in sam.get(url("queue")).text


def test_the_count_leaves_out_what_one_has_already_approved(ask, sam, supervisor):
    add_rule(quorum=2)
    request = ask(to="Ann")
    vote(request.call, supervisor)
    page = text(sam.get(url("queue")))
    assert "Nothing is waiting for you" in page
    assert "You approved 1 of 2 approvals" in page
    assert listed(sam.get(url("queue"), {"only": "mine"})) == []


def test_pages_skip_nothing_when_times_tie_or_earlier_rows_are_decided(
    ask, sam, supervisor, small_pages
):
    requests = sorted((ask(to=name) for name in "ABCDE"), key=lambda request: request.pk)
    ApprovalRequest.objects.update(created_at=timezone.now().replace(microsecond=0))
    first = sam.get(url("queue"))
    second = follow(sam, first, "next")
    third = follow(sam, second, "next")
    assert listed(first) + listed(second) + listed(third) == ids(*requests)
    assert listed(follow(sam, third, "prev")) == listed(second)
    assert listed(follow(sam, second, "prev")) == listed(first)

    approve(requests[0].call, supervisor)
    assert listed(follow(sam, first, "next")) == listed(second)


def test_a_longer_list_takes_no_more_queries(ask, sam):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            sam.get(url("queue"))
        return len(captured)

    ask(to="Ann")
    few = queries()
    for name in "BCDE":
        ask(to=name)
    assert queries() == few


def test_filters_come_from_the_url(ask, sam, customer2):
    letter, charge = ask(to="Ann"), ask("charge", amount="5", user=customer2)
    assert listed(sam.get(url("queue"), {"tool": "post_letter"})) == ids(letter)
    assert listed(sam.get(url("queue"), {"requester": "chris alder"})) == ids(charge)
    assert "No request matches" in text(sam.get(url("queue"), {"requester": "nobody"}))


def test_the_search_finds_whole_ids_among_the_values(ask, sam, customer):
    short, long, marked = ask(to="ORD-1001"), ask(to="ORD-10011"), ask(to="Él", text="See\nW123")
    hashed = ask(to="#W1234", text='He said "twice": no')
    for words, found in [
        ("ord-1001", [short]),
        ("1001", [short]),
        ("001", []),
        ("ORD", [short, long]),
        ("#W123", [marked]),
        ("W1234", [hashed]),
        ("éL", [marked]),
        ("twice", [hashed]),
        ("pin", []),
        (".*([\\", []),
        (f"{customer.first_name} 10011", [long]),
    ]:
        assert listed(sam.get(url("queue"), {"requester": words})) == ids(*found), words


def test_approved_requests_that_were_not_done_can_be_listed(ask, sam, supervisor, world):
    def fail():
        raise ToolError("closed", "The post office is closed.")

    done, failed, barred, rejected = (ask(to=name) for name in "ABCD")
    vote(rejected.call, supervisor, "reject")
    approve(done.call, supervisor)
    settle()
    world.before = fail
    approve(failed.call, supervisor)
    settle()
    world.barred.add("customer")
    approve(barred.call, supervisor)
    settle()
    assert listed(sam.get(url("queue"), {"tab": "decided", "only": "failed"})) == ids(
        barred, failed
    )


@pytest.mark.parametrize("name", ["tab", "tool", "only", "after", "requester"])
def test_a_filter_that_makes_no_sense_is_ignored(ask, sam, name):
    request = ask(to="Ann")
    assert listed(sam.get(url("queue"), {name: "x_\x00"})) == ids(request)


def test_decided_requests_are_newest_first_and_say_who_decided(ask, sam, supervisor2):
    first, second = ask(to="Ann"), ask(to="Bo")
    reject(second.call, supervisor2)
    approve(first.call, supervisor2)
    page = sam.get(url("queue"), {"tab": "decided"})
    assert listed(page) == ids(first, second)
    assert "Approved by Sasha Supervisor Succeeded" in text(page)
    assert listed(sam.get(url("queue"), {"tab": "decided", "only": "rejected"})) == ids(second)


def test_a_live_list_keeps_its_rows_in_place_and_adds_new_ones_last(ask, sam, supervisor2):
    older, first, second = ask(to="Ann"), ask(to="Bo"), ask(to="Cy")
    reject(first.call, supervisor2)
    rows = sam.get(url("rows"), {"shown": ids(first, second)})
    assert listed(rows) == ids(first, second, older)
    assert "Rejected by Sasha Supervisor" in text(rows)
    assert rows.text.count("has-left") == 1


def test_a_live_list_of_decisions_offers_new_ones_without_adding_them(ask, sam, supervisor):
    first, second = ask(to="Ann"), ask(to="Bo")
    approve(first.call, supervisor), approve(second.call, supervisor)
    rows = sam.get(url("rows"), {"tab": "decided", "shown": ids(first)})
    assert listed(rows) == ids(first)
    assert "Show new" in text(rows)


def test_another_groups_request_is_in_no_list_count_or_live_row(ask, sam, supervisor2):
    add_rule(approver_group=group_of("Legal", supervisor2))
    request = ask(to="Secret person")
    assert listed(sam.get(url("queue"))) == []
    assert "Nothing is waiting for you" in text(sam.get(url("queue")))
    assert "Secret" not in sam.get(url("rows"), {"shown": ids(request)}).text
    assert sam.get(url("request", request)).status_code == 404
    bulk = sam.get(url("bulk"), {"decision": "approve", "id": ids(request)})
    assert "Secret" not in bulk.text


def test_too_few_approvers_is_shown_in_the_list_on_the_request_and_to_admins(
    ask, sam, browse, admin, supervisor2
):
    add_rule(quorum=2)
    fine, stuck = ask(to="Ann"), ask(to="Bo", user=supervisor2)
    assert text(sam.get(url("queue"), {"requester": "sasha"})).count("Too few approvers") == 2
    assert listed(sam.get(url("queue"), {"only": "stuck"})) == ids(stuck)
    assert "1 person is eligible" in text(sam.get(url("request", stuck)))
    assert "Too few people" not in text(sam.get(url("request", fine)))
    for page in [url("queue"), "/admin/"]:
        assert "1 request has too few eligible approvers" in text(browse(admin).get(page))


def test_customers_see_none_of_it_and_strangers_must_sign_in(ask, browse, customer, client):
    request = ask(to="Ann")
    pages = [url(name) for name in ["queue", "rows", "status", "bulk"]]
    for page in pages + [url(name, request) for name in ["request", "live", "edit"]]:
        assert browse(customer).get(page).status_code == 404
        assert client.get(page).url.startswith("/accounts/login/")


def test_an_admin_pauses_writes_and_all_staff_see_a_banner(browse, sam, admin, auditor, customer):
    browse(admin).post(url("switch"), {"writes": "pause"})
    for client in (sam, browse(auditor), browse(admin)):
        assert "Writes are paused" in text(client.get(url("queue")))
    assert "Writes are paused" in text(browse(admin).get("/admin/"))
    assert "Alex Admin paused them" in text(sam.get("/"))
    assert "Writes are paused" not in text(browse(customer).get("/"))

    browse(admin).post(url("switch"), {"writes": "resume"})
    assert "Writes are paused" not in text(sam.get(url("status")))
    assert actors("writes.paused") == actors("writes.resumed") == [admin.pk]


def test_a_supervisor_has_no_stop_switch(sam):
    assert "Pause writes" not in text(sam.get(url("queue")))
    assert sam.post(url("switch"), {"writes": "pause"}).status_code == 403
    assert not WritePause.objects.exists()


@pytest.mark.parametrize("name", ["Ana Ibáñez", "ana@example.com", "Harbour Studio"])
def test_a_customers_account_is_named_unless_that_repeats_the_person(ask, sam, customer, name):
    customer.first_name, customer.last_name, customer.email = "Ana", "Ibáñez", "ana@example.com"
    customer.tenant.name = name
    customer.save(), customer.tenant.save()
    request = ask(to="Jo")
    ticket = tickets.hand_over(request.call.conversation, actor=customer)
    who = "Ana Ibáñez · Harbour Studio" if name == "Harbour Studio" else "Ana Ibáñez"
    row = text(sam.get(url("queue")))
    assert who in row
    assert f"{who} ·" not in row
    for path in [url("request", request), ticket.get_absolute_url()]:
        page = text(sam.get(path))
        assert f"{who} · ana@example.com" in page
        assert (page.count("Ana Ibáñez · Ana"), page.count(".com · ana@")) == (0, 0)
