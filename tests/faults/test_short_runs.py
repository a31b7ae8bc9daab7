import pytest

from tests.faults.run import run

pytestmark = pytest.mark.slow

KILL_AFTER_MAIL = ("kill", "after the effect of send_email")


def test_the_production_size_keeps_its_promises_under_one_fault_of_each_kind(tmp_path):
    faults = [
        ("hang_smtp", None),
        KILL_AFTER_MAIL,
        ("deliver_again", None),
        ("kill", "after call.approved"),
        ("flush_redis", None),
        ("pause", "after claiming send_email"),
        ("restart_postgresql", "after the effect of create_ticket"),
        ("restart_redis", None),
    ]
    verdict = run(tmp_path, faults, seed=1, users=5)
    assert verdict.has_passed, str(verdict)
    assert verdict.figures["unknown, and the mail had gone"] >= 1
    assert verdict.figures["racing decisions"] >= 1


def test_the_embedded_size_keeps_its_promises_when_killed(tmp_path):
    faults = [
        ("kill", "after message.sent"),
        KILL_AFTER_MAIL,
        ("kill", "before call.succeeded of create_ticket"),
    ]
    verdict = run(tmp_path, faults, seed=1, users=3, embedded=True)
    assert verdict.has_passed, str(verdict)
    assert verdict.figures["unknown, and the mail had gone"] >= 1


def test_without_the_claim_a_mail_is_sent_twice_and_the_run_fails(tmp_path):
    verdict = run(tmp_path, [KILL_AFTER_MAIL], seed=1, users=2, embedded=True, with_claim=False)
    assert not verdict.has_passed
    assert any("2 effects" in breach for breach in verdict.breaches["repeated"]), str(verdict)
