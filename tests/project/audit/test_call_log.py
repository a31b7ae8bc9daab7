"""The sealer keeps the call log, and a page that is behind says so."""

from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from project.audit import chain, checkpoints, erasing, index
from project.audit.models import CallSummary, Checkpoint, Event, Link, Payload
from project.audit.record import record
from project.core.text import sha256
from tests.project.audit.tampering import audit, unguarded
from tests.support.copies import copy
from tests.support.work import work

pytestmark = pytest.mark.django_db(transaction=True)


def move(call_id, *states):
    details = {"tool": "look_up", "tool_kind": "read", "model": "a-model"}
    for state in states:
        record(f"call.{state}", actor=None, call_id=call_id, **details)
    return call_id


def logged(browse):
    return {row.call.pk: row.call.state for row in browse.get("/audit/").context["rows"]}


def test_writers_leave_it_alone_and_the_sealer_works_by_the_batch():
    def queries_to_seal(calls):
        for _ in range(calls):
            move(uuid4(), "proposed", "running", "succeeded")
        with CaptureQueriesContext(connection) as seen:
            checkpoints.catch_up()
        return len(seen)

    move(uuid4(), "proposed")
    assert not CallSummary.objects.exists()
    assert queries_to_seal(1) == queries_to_seal(30)
    assert CallSummary.objects.filter(outcome="succeeded").count() == 31


@pytest.mark.parametrize(
    "read",
    [
        lambda browse, pk: logged(browse) == {pk: "failed"},
        lambda browse, pk: browse.get(f"/audit/calls/{pk}/").context["call"].state == "failed",
        lambda browse, pk: browse.get("/audit/overview/").context["overview"].total.errors == 1,
        lambda browse, pk: str(pk) in audit("export", "--format", "csv", "--state", "failed"),
    ],
)
def test_each_reader_catches_up(browse, read):
    call_id = move(uuid4(), "proposed")
    checkpoints.make()
    move(call_id, "running", "failed")

    assert read(browse, call_id)


def test_an_event_that_commits_after_one_with_a_higher_id(browse):
    late = move(uuid4(), "proposed")
    header, payload = Event.objects.values().last(), Payload.objects.values().last()
    with unguarded():
        Payload.objects.filter(pk=header["id"]).delete()
        Event.objects.filter(pk=header["id"]).delete()
    early = move(uuid4(), "proposed")
    checkpoints.make()
    Event.objects.create(**header)
    Payload.objects.create(**payload)

    assert logged(browse) == {early: "proposed", late: "proposed"}
    audit("verify")


def test_a_machine_that_may_not_sign(browse, settings):
    call_id = move(uuid4(), "proposed")
    checkpoints.make()
    settings.SAYSO_AUDIT_KEY = sha256("another machine's")
    move(call_id, "running")

    assert logged(browse) == {call_id: "running"}
    assert browse.get(f"/audit/calls/{call_id}/").context["unsealed"] == 1
    with pytest.raises(checkpoints.WrongKeyError):
        checkpoints.make()
    assert Checkpoint.objects.count() == 1


def test_details_that_are_erased_at_once_still_reach_it():
    move(uuid4(), "proposed", "running", "succeeded")
    erasing.erase_payloads(Event.objects.all(), cause="person")

    audit("verify")
    assert CallSummary.objects.get().model == "a-model"


def test_summaries_that_are_ahead_of_the_chain_as_an_earlier_release_left_them(monkeypatch):
    monkeypatch.setattr(chain, "BATCH", 2)
    half_sealed = move(uuid4(), "proposed")
    checkpoints.make()
    move(half_sealed, "running", "succeeded")
    move(uuid4(), "proposed", "running", "failed")
    index.note(list(Event.objects.values_list("pk", flat=True)))
    before = list(CallSummary.objects.order_by("pk").values())

    audit("verify")
    assert list(CallSummary.objects.order_by("pk").values()) == before


@pytest.mark.parametrize("text", ['{"model":null}', '{"model":"\\u0000%s"}' % ("m" * 400), "["])
def test_a_damaged_payload_does_not_stop_the_sealer(text):
    move(uuid4(), "proposed")
    with unguarded():
        Payload.objects.update(text=text)

    checkpoints.make()
    assert (Link.objects.count(), CallSummary.objects.count()) == (Event.objects.count(), 1)


def test_a_page_leaves_a_backlog_to_the_workers_and_says_that_it_is_behind(browse, monkeypatch):
    monkeypatch.setattr(chain, "FEW", 5)
    old = move(uuid4(), "proposed")
    checkpoints.catch_up()
    sealed, new = Link.objects.count(), [move(uuid4(), "proposed", "failed") for _ in range(3)]
    paths = ["", "events/", "overview/", f"calls/{old}/", f"calls/{new[0]}/"]

    def pages():
        responses = [browse.get(f"/audit/{path}") for path in paths]
        return [(page.status_code, "is behind the record" in page.text) for page in responses]

    assert pages() == [(200, True)] * 5
    assert browse.get(f"/audit/calls/{uuid4()}/").status_code == 404
    assert Link.objects.count() == sealed

    assert str(new[0]) in audit("export", "--format", "csv")
    assert pages() == [(200, False)] * 5


def test_finding_a_backlog_takes_no_more_work_for_a_longer_one(monkeypatch):
    monkeypatch.setattr(chain, "FEW", 100)
    event = record("message.sent", actor=None)

    def work_with(more):
        copy(event, range(more))
        return work(checkpoints.try_to_catch_up)

    assert work_with(200) * 1.2 + 10 > work_with(2000)
