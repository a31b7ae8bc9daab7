"""The overview's figures, and the links from them into the log."""

import html
import re
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
from django.utils import timezone

from project.audit import erasing
from project.audit.models import CallSummary, Event
from project.audit.record import record
from tests.project.audit.tampering import audit, failure


@pytest.fixture
def decide(customer, monkeypatch):
    """Records a request and its vote, each so many seconds after noon yesterday."""
    now = timezone.now
    noon = now().replace(hour=12) - timedelta(days=1)

    def add(approver, asked, voted, decision="approve"):
        call = {"call_id": uuid4(), "tool": "charge"}
        monkeypatch.setattr(timezone, "now", lambda: noon + timedelta(seconds=asked))
        record("call.proposed", actor=customer, **call)
        monkeypatch.setattr(timezone, "now", lambda: noon + timedelta(seconds=voted))
        record("request.voted", actor=approver, decision=decision, **call)
        monkeypatch.setattr(timezone, "now", now)

    return add


def figures(browse, **query):
    return browse.get("/audit/overview/", query).context["overview"]


def test_it_counts_calls_and_decisions_and_every_link_leads_to_its_calls(browse, history):
    response = browse.get("/audit/overview/")
    overview = response.context["overview"]

    assert {state: count for state, count, _ in overview.states} == {
        "succeeded": 2,
        "rejected": 1,
        "awaiting_approval": 1,
    }
    assert overview.calls_chart.columns[-1].values == [2, 1, 0, 1]
    assert dict(overview.tools)["post_letter"].approval_rate == 0.5
    assert {str(who): tally.approval_rate for who, tally in overview.approvers} == {
        "Sam Supervisor": 1,
        "Sasha Supervisor": 0,
    }
    links = re.findall(r'<a href="(/audit/\?[^"]+)">(\d+)</a>', response.text)
    assert len(links) == 6
    for address, count in links:
        assert len(browse.get(html.unescape(address)).context["rows"]) == int(count)


def test_it_adds_up_tokens_cache_hits_cost_and_errors_and_owns_to_what_is_erased(browse, customer):
    used = {"input_tokens": 1000, "cache_read_tokens": 750, "output_tokens": 20, "model": "m"}
    gone = record("model.requested", actor=customer, usd=Decimal(9), **used)
    for outcome in [{"stop": "done"}, {"error": "Overloaded"}]:
        record("model.requested", actor=customer, usd=Decimal("0.015"), **used, **outcome)
    erasing.erase_payloads(Event.objects.filter(pk=gone.pk), cause="person")

    overview = figures(browse)

    usage = dict(overview.models)["m"]
    assert (usage.requests, usage.errors, usage.cache_rate) == (2, 1, 0.75)
    assert (usage.usd, overview.left_out) == (Decimal("0.03"), 1)
    assert overview.tokens_chart.columns[-1].values == [1500, 500, 40]
    assert figures(browse, since="2020-01-01", until="2020-01-31").models == []


def test_it_points_out_who_approves_nearly_everything_within_seconds(browse, people, decide):
    for n in range(10):
        decide(people["supervisor"], asked=600 * n, voted=600 * n + 3)
        decide(people["supervisor2"], asked=0, voted=7200 + 2 * n)
        decide(people["admin"], asked=600 * n, voted=600 * n + 90)
        decide(people["customer2"], 600 * n, 600 * n + 3, "approve" if n % 2 else "reject")

    overview = figures(browse)

    assert {who.handle for who, _ in overview.rubber_stamps} == {"supervisor", "supervisor2"}
    waits = {who.handle: tally.typical_wait for who, tally in overview.approvers}
    assert waits == {"supervisor": 3, "supervisor2": 7209, "admin": 90, "customer2": 3}


def test_it_says_when_the_record_was_last_verified_and_how_that_went(browse, history):
    assert "has not been verified" in browse.get("/audit/overview/").text
    audit("verify")
    assert "Last verified on" in browse.get("/audit/overview/").text

    CallSummary.objects.filter(pk=history["read"].pk).delete()
    failure()

    assert "The call log leaves out call" in browse.get("/audit/overview/").text


@pytest.mark.parametrize("since", ["2001-01-01", "never"])
def test_a_bad_span_gets_a_message(browse, since):
    assert list(browse.get("/audit/overview/", {"since": since}).context["form"].errors) == [
        "since"
    ]
