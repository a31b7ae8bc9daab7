"""The call log, a call's timeline and the other events, as an auditor reads them."""

import re
from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from assistant.calls import states
from project.audit import kinds, paging
from project.audit.models import Event
from project.audit.record import record
from tests.support.driving import add_rule
from tests.support.model_server import call, raw_call, say


def listed(response):
    return [row.call.pk for row in response.context["rows"]]


def words(response):
    return " ".join(strip_tags(response.text).split())


def test_each_filter_finds_its_calls(browse, history):
    today = timezone.localdate()
    everything = ["waiting", "rejected", "sent", "read"]
    for query, names in [
        ({}, everything),
        ({"tool": "post_letter"}, ["rejected", "sent"]),
        ({"state": "succeeded"}, ["sent", "read"]),
        ({"state": "awaiting_approval"}, ["waiting"]),
        ({"state": "running"}, []),
        ({"type": "write"}, ["waiting", "rejected", "sent"]),
        ({"requester": "Customer"}, everything),
        ({"requester": "customer2"}, []),
        ({"approver": "supervisor2"}, ["rejected"]),
        ({"model": "openai-chat:test-model"}, everything),
        ({"model": "another"}, []),
        ({"since": today, "until": today}, everything),
        ({"since": today + timedelta(days=1)}, []),
        ({"until": today - timedelta(days=1)}, []),
        ({"q": "ord-1042"}, ["read"]),
        ({"q": "#1042"}, ["read"]),
        ({"q": "ORD-104"}, []),
        ({"q": "JOSÉ@example.com"}, ["sent"]),
        ({"q": "our customers"}, ["rejected"]),
        ({"q": "%"}, []),
        ({"q": ".*(["}, []),
        ({"q": history["sent"].pk}, ["sent"]),
        ({"tool": "post_letter", "state": "succeeded", "approver": "supervisor"}, ["sent"]),
    ]:
        assert listed(browse.get("/audit/", query)) == [history[n].pk for n in names], query


def test_people_are_found_by_name_address_or_customer_id(browse, customer, customer2):
    for person, name in [(customer, "Émile"), (customer2, "Ana María")]:
        person.first_name, person.last_name, person.email = name, "Roy", f"{person.pk}@röy.example"
        person.save()
    customer.tenant.external_id = "C-77"
    customer.tenant.save()
    first, second = (
        record("call.proposed", actor=person, tool="look_up", call_id=uuid4()).call_id
        for person in [customer, customer2]
    )
    for text, found in [
        ("émile roy", [first]),
        ("maría", [second]),
        (customer2.email.upper(), [second]),
        (f"{customer2.pk}@xn--ry-fka.example", [second]),
        ("c-77", [first]),
        ("Roy", [second, first]),
    ]:
        page = browse.get("/audit/", {"requester": text})
        assert listed(page) == found, text
    assert "2 people match: Émile Roy, Ana María Roy" in words(page)
    assert browse.get("/audit/", {"requester": "C-7"}).context["form"].errors


def test_a_bad_filter_gets_a_message_beside_its_field(browse):
    for query, field in [
        ({"since": "31/31/2030"}, "since"),
        ({"until": "9999-12-31"}, "until"),
        ({"since": "2030-02-01", "until": "2030-01-01"}, "until"),
        ({"state": "lost"}, "state"),
        ({"approver": "nobody"}, "approver"),
        ({"q": "a\x00b"}, "q"),
    ]:
        response = browse.get("/audit/", query)
        assert list(response.context["form"].errors) == [field]
        assert f'aria-describedby="id_{field}_error"' in response.text


def test_paging_visits_every_call_once_in_both_directions(browse, customer, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 3)
    instant = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: instant)
    ids = sorted((uuid4() for _ in range(10)), reverse=True)
    for call_id in ids:
        record("call.proposed", actor=customer, tool="look_up", call_id=call_id)

    def follow(response, relation):
        seen = [listed(response)]
        while link := re.search(f'rel="{relation}" href="(.*?)"', response.text):
            response = browse.get("/audit/" + link[1].replace("&amp;", "&"))
            seen.append(listed(response))
        return response, seen

    last, pages = follow(browse.get("/audit/?tool=look_up&before=junk"), "next")

    assert pages == [ids[:3], ids[3:6], ids[6:9], ids[9:]]
    assert follow(last, "prev")[1] == pages[::-1]


def test_the_timeline_tells_who_asked_what_was_shown_who_decided_and_what_came_of_it(
    browse, history
):
    response = browse.get(f"/audit/calls/{history['sent'].pk}/")

    story = [
        "Model request",
        "Proposed by the model · for Casey Customer",
        "See you on Monday",
        "Shown to reviewers",
        "Needs 1 approval from any supervisor",
        "Edited · Sam Supervisor",
        "Voted to approve · Sam Supervisor",
        "Checked the calendar",
        "Started",
        "Succeeded",
        "Letter 1",
    ]
    assert re.search(".*".join(story), words(response))
    assert "See you on <del>Monday</del><ins>Friday</ins>" in response.text


def test_what_only_a_checker_needs_is_on_the_events_own_page(browse, history):
    vote = Event.objects.get(call_id=history["sent"].pk, kind="request.voted")
    assert "fresh sign" not in words(browse.get(f"/audit/calls/{vote.call_id}/"))
    assert "Had fresh sign in" in words(browse.get(f"/audit/events/{vote.pk}/"))


def test_an_event_that_shows_a_result_does_not_say_that_it_has_no_details(browse, history):
    ending = Event.objects.get(call_id=history["read"].pk, kind="call.succeeded")
    assert "no further details" not in words(browse.get(f"/audit/events/{ending.pk}/"))


def test_an_automatic_approval_names_its_rule(browse, chat):
    add_rule(name="Small charges", tool="charge", outcome="automatic")
    chat.ask("Charge 5.", call("charge", amount="5"), say("Done."))

    assert listed(browse.get("/audit/?type=automatic")) == [chat.calls[0].pk]
    assert "The rule “Small charges” decided" in words(
        browse.get(f"/audit/calls/{chat.calls[0].pk}/")
    )


def test_what_a_model_made_up_is_shown_as_text(browse, chat):
    chat.ask("Go.", raw_call("look_up", '{"key": <script>'), call("nope"), say("Sorry."))
    broken, unknown = chat.calls

    timeline = browse.get(f"/audit/calls/{broken.pk}/")

    assert "did not pass validation" in timeline.text
    assert "&lt;script&gt;" in timeline.text
    assert "There is no such tool" in browse.get(f"/audit/calls/{unknown.pk}/").text
    assert ">nope</a>" in browse.get("/audit/").text


def test_a_kind_with_no_telling_shows_all_its_details(browse, history, supervisor, monkeypatch):
    monkeypatch.setitem(kinds.KINDS, "request.weighed", "Weighed")
    details = {"grams": 20, "scales": {"make": "Acme"}, "changes": {"x": {"from": 1, "to": 2}}}
    states.record_call(history["waiting"], "request.weighed", actor=supervisor, **details)

    response = browse.get(f"/audit/calls/{history['waiting'].pk}/")

    assert re.search("Weighed · Sam Supervisor.*Grams 20.*Acme", words(response))
    assert "<del>1</del><ins>2</ins>" in response.text


def test_every_event_has_a_page_and_those_of_no_call_are_listed(browse, history):
    for event in Event.objects.all():
        assert event.payload_hash in browse.get(f"/audit/events/{event.pk}/").text

    rows = browse.get("/audit/events/").context["rows"]
    assert {row.event.call_id for row in rows} == {None}
    [row] = browse.get("/audit/events/?kind=user.signed_in&actor=auditor").context["rows"]
    assert str(row.actor) == "Avery Auditor"


@pytest.mark.parametrize("username", ["customer", "supervisor"])
def test_the_record_is_not_found_by_anyone_else(client, people, history, username):
    paths = ["/audit/", "/audit/events/", f"/audit/events/{Event.objects.first().pk}/"]
    paths.append(f"/audit/calls/{history['sent'].pk}/")
    assert {client.get(path).status_code for path in paths} == {302}

    client.force_login(people[username])

    assert {client.get(path).status_code for path in paths} == {404}


def test_the_admin_shows_events_and_changes_none(client, admin):
    client.force_login(admin)
    page = f"/admin/audit/event/{Event.objects.last().pk}"

    assert "Signed in" in client.get("/admin/audit/event/").text
    assert "&quot;actor&quot;:&quot;admin&quot;" in client.get(f"{page}/change/").text
    for path in [f"{page}/change/", f"{page}/delete/", "/admin/audit/event/add/"]:
        assert client.post(path, {"post": "yes"}).status_code == 403
