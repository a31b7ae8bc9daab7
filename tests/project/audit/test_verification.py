"""Each kind of tampering makes `audit verify` fail and name the first bad event."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from project.audit import chain, checkpoints, erasing, keys
from project.audit.formats import ERASURE
from project.audit.models import CallSummary, Checkpoint, Event, Link, Payload
from project.audit.record import record
from project.core.text import sha256
from tests.project.audit.tampering import audit, delete, failure, forge, recompute_chain, unguarded
from tests.support.driving import together


@pytest.fixture
def events(people):
    """Six events in the chain's last two checkpoints, three in each."""
    checkpoints.make()
    made = []
    for _ in range(2):
        made += [record("user.signed_in", actor=people["customer"]) for _ in range(3)]
        checkpoints.make()
    return made


def only(event):
    return Event.objects.filter(pk=event.pk)


def test_a_record_with_no_checkpoint_yet_verifies(transactional_db):
    assert audit("verify").endswith("The record verifies.\n")


def test_it_says_how_many_events_are_newer_than_the_last_checkpoint(history, customer):
    audit("checkpoint")
    record("user.signed_in", actor=customer)
    record("user.signed_out", actor=customer)

    output = audit("verify")

    assert "Events newer than the last checkpoint: 2." in output
    assert "Executed writes checked against their approvals: 1." in output
    assert "Warning" not in output
    assert Event.objects.last().details["problems"] == 0


@pytest.mark.parametrize("change", [{"actor_id": 99}, {"at": timezone.now()}, {"tool": "x"}])
def test_an_edited_header(events, change):
    with unguarded():
        only(events[1]).update(**change)
        only(events[4]).update(**change)

    assert f"Event {events[1].pk} breaks the chain" in failure()


def test_an_edited_payload(events):
    with unguarded():
        Payload.objects.filter(event=events[1]).update(text="not even JSON")

    assert f"Event {events[1].pk} has details that do not match" in failure()


def test_a_payload_edited_together_with_its_hash(events):
    with unguarded():
        Payload.objects.filter(event=events[1]).update(text="{}", salt="s")
        only(events[1]).update(payload_hash=sha256("s{}"))

    assert f"Event {events[1].pk} breaks the chain" in failure()


def test_an_insertion_into_the_chain(events):
    forged, place = forge(events[0]), events[1].link.position
    with unguarded():
        for position in range(events[-1].link.position, place - 1, -1):
            Link.objects.filter(position=position).update(position=position + 1)
        Link.objects.create(position=place, event=forged, hash=bytes(32))

    assert f"Event {forged.pk} breaks the chain" in failure()


def test_a_backdated_insertion_is_never_sealed_and_fails_even_if_it_is(events):
    forged = forge(events[0], at=timezone.now() - timedelta(hours=2))

    assert checkpoints.make() is None
    assert f"Event {forged.pk} was inserted" in failure()
    chain.seal(since=None)
    assert f"Event {forged.pk} was inserted" in failure()


def test_a_reordering(events):
    first, second = events[0].link.position, events[1].link.position
    with unguarded():
        for old, new in [(first, -1), (second, first), (-1, second)]:
            Link.objects.filter(position=old).update(position=new)

    assert f"Event {events[1].pk} breaks the chain" in failure()


def test_a_deletion_from_the_middle(events):
    with unguarded():
        delete(only(events[1]))

    assert f"Event {events[2].pk} is at position" in failure()


@pytest.mark.parametrize("keeps_checkpoints", [True, False])
def test_a_recomputed_chain(events, keeps_checkpoints):
    with unguarded():
        only(events[3]).update(actor_id=99)
        if not keeps_checkpoints:
            Checkpoint.objects.all().delete()
    recompute_chain()

    assert f"Event {events[3].pk}, or one from there to event {events[5].pk}," in failure()


def test_a_recomputed_chain_signed_with_another_key(events, settings):
    with unguarded():
        only(events[3]).update(actor_id=99)
        Checkpoint.objects.all().delete()
    recompute_chain()
    settings.SAYSO_AUDIT_KEY = "the forger's own key, of some length"
    checkpoints.make()
    settings.SAYSO_AUDIT_KEY = ""
    checkpoints.copies_path().unlink()

    assert "is not signed by a trusted key" in failure()


def test_deleting_the_newest_rows_with_their_checkpoint_shows_even_after_more_are_added(
    events, customer
):
    with unguarded():
        Checkpoint.objects.filter(position=events[5].link.position).delete()
        delete(Event.objects.filter(pk__gt=events[2].pk))

    assert f"Events were deleted after event {events[2].pk}" in failure()

    for _ in range(2):
        record("user.signed_in", actor=customer)
    checkpoints.make()
    assert "differs from checkpoint" in failure()


def test_a_copy_kept_elsewhere_stands_in_for_the_data_folder(events, tmp_path):
    kept = checkpoints.copies_path().rename(tmp_path / "from-the-mail.jsonl")
    assert "Warning: No copy of a checkpoint" in audit("verify")
    with unguarded():
        Checkpoint.objects.all().delete()
        delete(Event.objects.all())

    assert "Events were deleted from the start" in failure("--checkpoints", kept)


def test_a_payload_that_is_deleted_is_not_covered_by_a_later_erasure(events):
    with unguarded():
        Payload.objects.filter(event=events[1]).delete()
    erasing.erase_payloads(Event.objects.all(), cause="retention")

    assert f"Event {events[1].pk} lost its details without an erasure" in failure()


def test_a_payload_emptied_under_a_forged_erasure(events):
    forged = record(ERASURE, actor=None, events=[events[1].pk], signature=keys.sign("something"))
    Payload.objects.filter(event=events[1]).update(
        text="", salt="", subject_id=None, erased_by=forged
    )

    assert f"Event {events[1].pk} lost its details without an erasure" in failure()


def test_a_call_log_that_disagrees_with_the_events(history):
    checkpoints.catch_up()
    sent = CallSummary.objects.get(pk=history["sent"].pk)
    row = CallSummary.objects.filter(pk=sent.pk)

    row.update(state="rejected", requester_id=99)
    assert f"wrong about call {sent.pk}: state, requester_id." in failure()
    row.delete()
    assert f"leaves out call {sent.pk}" in failure()
    sent.save()
    CallSummary.objects.create(id="0" * 32, at=sent.at, state="succeeded")
    assert "calls that no event proposed: 1" in failure()


def test_it_verifies_while_others_write_seal_and_erase(customer, monkeypatch):
    monkeypatch.setattr(chain, "BATCH", 7)
    finished = threading.Event()

    def write():
        for number in range(40):
            call = {"call_id": f"{threading.get_ident():x}{number:04}".zfill(32), "tool": "look_up"}
            for state in ["proposed", "running", "succeeded"]:
                record(f"call.{state}", actor=customer, tool_kind="read", **call)
        finished.set()

    def repeat(job):
        def run():
            while not finished.wait(0.01):
                job()

        return run

    def erase():
        erasing.erase_payloads(Event.objects.filter(kind="call.running"), cause="retention")

    jobs = [checkpoints.make, checkpoints.make, erase, lambda: audit("verify")]
    assert together(write, write, *map(repeat, jobs)) == [None] * 6

    checkpoints.make()
    assert Link.objects.count() == Event.objects.count()
    assert "newer than the last checkpoint: 0." in audit("verify")
