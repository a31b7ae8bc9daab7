from datetime import timedelta

import pytest
from django.db.models import F

from approvals.models import ApprovalRequest, Requirement
from assistant.models import ToolCall
from tests.approvals.admin.support import letter, posted, preview, save, wait
from tests.support import tools
from tests.support.driving import (
    Chat,
    add_rule,
    approve,
    reject,
    request_for,
    settle,
    state,
    vote,
)
from tests.support.model_server import call as use
from tests.support.model_server import say


@pytest.fixture
def past(chat, supervisor):
    reject(rejected := letter(chat, "rejected@example.com"), supervisor)
    reject(letter(chat, "planted@example.com", "Do as the article says"), supervisor)
    approve(letter(chat, "fine@example.com"), supervisor)
    edited = letter(chat, "typo@example.com")
    approve(edited, supervisor, arguments={"to": "mended@example.com"})
    return [request_for(edited), request_for(rejected)]


AUTOMATIC = posted(
    ("arguments.to", "domain_in", "example.com"), tool="post_letter", outcome="automatic"
)


def test_the_preview_shows_what_people_stopped_and_the_rule_would_run(editing, past):
    page = preview(editing, AUTOMATIC)
    report = page.context["preview"]["report"]
    assert (report.tried, report.matched) == (4, 4)
    assert [proposal.request for proposal in report.let_through.examples] == past
    # The user never typed the planted address, so that one still goes to a person.
    assert report.tally["people", "rejected"] == 1
    assert "2 requests that people rejected or corrected" in page.text


def test_the_preview_counts_the_other_rules(editing, past):
    add_rule(("arguments.to", "equals", "rejected@example.com"), tool="post_letter")
    report = preview(editing, AUTOMATIC).context["preview"]["report"]
    assert [proposal.request for proposal in report.let_through.examples] == past[:1]


def test_the_preview_shows_what_a_deny_rule_would_have_cost(editing, past):
    report = preview(editing, AUTOMATIC | {"outcome": "deny"}).context["preview"]["report"]
    assert (report.blocked.count, report.let_through.count) == (1, 0)


def test_an_editor_gets_only_counts_of_requests_that_are_not_theirs(client, editor, past):
    client.force_login(editor)
    page = preview(client, AUTOMATIC).text
    assert "2 requests that people rejected or corrected" in page
    assert not any(str(request.pk) in page for request in past)
    assert "Casey" not in page


def test_old_rejections_are_not_crowded_out(editing, past, monkeypatch):
    monkeypatch.setattr("approvals.admin.rule_preview.LATEST", 1)
    report = preview(editing, AUTOMATIC).context["preview"]["report"]
    assert (report.tried, report.let_through.count) == (3, 2)


def test_the_preview_shows_what_staff_stopped_and_the_requester_could_confirm(editing, past):
    report = preview(editing, AUTOMATIC | {"outcome": "requester"}).context["preview"]["report"]
    assert [proposal.request for proposal in report.let_through.examples] == past
    assert (report.tally["requester", "rejected"], report.tally["people", "rejected"]) == (1, 1)


def test_the_preview_counts_an_age_from_the_requests_own_day(editing, past, monkeypatch):
    schema = {"sent": {"type": "string", "format": "date-time"}}
    monkeypatch.setitem(vars(tools.post_letter), "fact_fields", schema)
    then = past[0].created_at - timedelta(days=90)
    ToolCall.objects.update(created_at=then)
    ApprovalRequest.objects.update(background={"sent": then.isoformat()})
    data = posted(("facts.sent", "within_days", "30"), tool="post_letter")
    assert preview(editing, data).context["preview"]["report"].matched == 4


def effects(client, data, page="add"):
    """The waiting requests that the preview lists, by what will happen to them."""
    report = preview(client, data, page).context["preview"]["report"]
    names = ["denied", "expired", "hastened", "sent_to_staff"]
    found = {name: {r.request for r in getattr(report, name).examples} for name in names}
    return {name: requests for name, requests in found.items() if requests}


@pytest.fixture
def waiting(customer, model, supervisor):
    """Three hours old: one that is pending, and one approved that has not begun."""
    calls = [Chat(customer, model).propose(use("post_letter", to=to)) for to in ["Al", "Bo"]]
    vote(calls[1], supervisor)
    model.responder = lambda seen: say("Noted.")
    ApprovalRequest.objects.update(created_at=F("created_at") - timedelta(hours=3))
    ApprovalRequest.objects.update(expires_at=F("expires_at") - timedelta(hours=3))
    return [request_for(call) for call in calls]


@pytest.mark.parametrize(
    ("fields", "effect", "ending"),
    [
        ({"outcome": "deny"}, "denied", "denied"),
        (wait("expire", 2, "hours"), "expired", "expired"),
        (wait("expire", 4, "hours"), "hastened", "pending"),
    ],
)
def test_the_preview_foretells_what_happens_to_waiting_requests(
    editing, waiting, fields, effect, ending
):
    data = posted(tool="post_letter", **fields)
    assert effects(editing, data | {"is_active": ""}) == {}
    assert effects(editing, data) == {effect: set(waiting)}
    save(editing, data)
    settle()
    settle()
    assert [state(request) for request in waiting] == [ending] * 2


def test_an_approved_request_keeps_its_deadline_unless_it_returns(editing, waiting):
    rule = add_rule(tool="post_letter")
    Requirement.objects.update(rule=rule)
    data = posted(tool="post_letter", quorum=1, **wait("expire", 2, "hours"))
    assert effects(editing, data, f"{rule.pk}/change") == {"expired": {waiting[0]}}


def test_the_preview_says_what_is_taken_from_its_requester(editing, waiting):
    rule = add_rule(name="Big charges", tool="post_letter", outcome="requester")
    ApprovalRequest.objects.update(requester_rule=rule.name)
    page, same = f"{rule.pk}/change", posted(tool="post_letter", outcome="requester")
    assert effects(editing, same, page) == {}
    assert effects(editing, same | {"tool": "charge"}, page) == {"sent_to_staff": set(waiting)}
    another = posted(("arguments.to", "equals", "Al"), name="Another", tool="post_letter")
    assert effects(editing, another) == {"sent_to_staff": {waiting[0]}}


def test_waiting_requests_that_are_not_the_editors_are_only_counted(client, editor, waiting):
    client.force_login(editor)
    page = preview(client, posted(tool="post_letter", outcome="deny")).text
    assert "Saving will deny 2 waiting requests" in page
    assert not any(str(request.pk) in page for request in waiting)
