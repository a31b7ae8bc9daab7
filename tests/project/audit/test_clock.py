"""Setting the clock back is recorded under the key, and excuses no other backdating."""

from datetime import timedelta

import pytest
from django.utils import timezone

from project.audit import chain, checkpoints, erasing, keys
from project.audit.models import Checkpoint, Event
from project.audit.record import record
from project.audit.verification import live
from tests.project.audit.tampering import audit, failure, forge

STEPS = Event.objects.filter(kind="audit.clock_set_back")


@pytest.fixture
def move_clock(customer, monkeypatch):
    checkpoints.make()

    def move(**by):
        before = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: before() + timedelta(**by))

    return move


@pytest.fixture
def act(customer):
    return lambda: record("user.signed_in", actor=customer)


@pytest.fixture
def exported(tmp_path):
    def save():
        (tmp_path / "export.jsonl").write_text(audit("export"), encoding="utf-8")
        copies = ["--checkpoints", checkpoints.copies_path()]
        return tmp_path / "export.jsonl", "--public-key", keys.public_key(), *copies

    return save


@pytest.mark.parametrize("minutes", [61, 60 * 24 * 365])
def test_a_step_is_reported_and_checkpoints_go_on(move_clock, act, exported, minutes):
    move_clock(minutes=-minutes)
    act()
    act()
    assert "Warning: The clock was set back" in audit("verify")

    checkpoints.make_if_due()

    assert (STEPS.count(), Checkpoint.objects.count(), chain.unsealed().count()) == (1, 2, 0)
    erasing.erase_payloads(Event.objects.all(), cause="retention")
    for output in [audit("verify"), audit("verify", *exported())]:
        assert f"set back at event {STEPS.get().pk}" in output


def test_a_small_step_does_not_hold_up_checkpoints(move_clock, act):
    move_clock(minutes=-20)
    act()
    checkpoints.make_if_due()

    assert Checkpoint.objects.count() == 2
    assert "Warning" not in audit("verify")


def test_steps_hold_though_no_worker_ran_until_the_clock_caught_up(move_clock, act):
    for hours in [-3, -3, 7]:
        move_clock(hours=hours)
        act()
    checkpoints.make()

    assert not chain.unsealed().exists()
    assert audit("verify").count("The clock was set back") == 2


def test_a_step_excuses_nothing_older_than_itself(move_clock, act, exported):
    move_clock(hours=-3)
    forged = forge(act(), at=timezone.now() - timedelta(hours=2))

    assert f"Event {forged.pk} was inserted" in failure()
    assert f"Event {forged.pk} was inserted" in failure(*exported())


def test_a_step_cannot_be_used_again_after_a_later_checkpoint(move_clock, act):
    move_clock(hours=-3)
    early = act()
    move_clock(hours=4)
    checkpoints.make()
    forge(STEPS.get(), at=timezone.now())
    forged = forge(early)

    checkpoints.make()
    assert chain.unsealed().get() == forged
    assert f"Event {forged.pk} was inserted" in failure()


def test_a_step_that_the_key_did_not_sign_excuses_nothing(move_clock, act):
    last, then = checkpoints.latest(), timezone.now() - timedelta(hours=3)
    forged = forge(act(), at=then)
    claim = {"checkpoint": last.position, "hash": last.hash, "clock": then.isoformat()}
    step = record("audit.clock_set_back", actor=None, **claim, signature=last.signature)

    checkpoints.make()
    assert chain.unsealed().get() == forged
    unsigned, backdated = live.verify([], []).problems
    assert f"Event {step.pk} is a step of the clock that the key did not sign" in unsigned.text
    assert f"Event {forged.pk} was inserted" in backdated.text


def test_a_machine_with_another_key_signs_no_step(move_clock, act, settings):
    settings.SAYSO_AUDIT_KEY = "a key that no other machine was given"
    move_clock(hours=-3)
    act()

    assert not STEPS.exists()


def test_an_export_from_before_a_step_agrees_with_the_copies_after_it(move_clock, act, exported):
    arguments = exported()
    move_clock(hours=-3)
    act()
    checkpoints.make()

    assert "The record verifies." in audit("verify", *arguments)


def test_the_overview_shows_the_last_verification_made(move_clock, act, browse):
    audit("verify")
    move_clock(hours=-3)
    forge(act(), at=timezone.now() - timedelta(hours=2))
    failure()

    assert "Verification failed" in browse.get("/audit/overview/").text
