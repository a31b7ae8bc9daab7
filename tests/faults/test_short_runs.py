import pytest

from tests.faults.run import run

pytestmark = pytest.mark.slow

KILL_AFTER_MAIL = ("kill", "after the effect of send_email")
KILL_AFTER_REFUND = ("kill", "after the effect at Stripe")


def test_the_production_size_keeps_its_promises_under_one_fault_of_each_kind(tmp_path):
    faults = [
        ("hang_smtp", None),
        KILL_AFTER_MAIL,
        ("deliver_again", None),
        ("kill", "after call.approved"),
        ("flush_redis", None),
        ("lose_stripes_answer", None),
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
        KILL_AFTER_REFUND,
        ("kill", "before call.succeeded of create_ticket"),
    ]
    verdict = run(tmp_path, faults, seed=1, users=3, embedded=True)
    assert verdict.has_passed, str(verdict)
    assert verdict.figures["unknown, and the mail had gone"] >= 1


def test_broken_code_sends_a_mail_and_pays_a_refund_twice_and_the_run_fails(tmp_path):
    faults, broken = [KILL_AFTER_MAIL, KILL_AFTER_REFUND], ["without_claim", "broken_payer"]
    verdict = run(tmp_path, faults, seed=1, users=2, embedded=True, broken=broken)
    assert not verdict.has_passed
    doubled = {found.split()[1] for found in verdict.breaches["repeated"] if "2 effects" in found}
    assert doubled == {"send_email", "issue_refund"}, str(verdict)
