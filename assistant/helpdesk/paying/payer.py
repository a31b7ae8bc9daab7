"""The second step of a refund: look it up at Stripe, send it if it is not there, and follow it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from assistant.calls import wake
from assistant.calls.gate import gate
from assistant.helpdesk.actions import refunds
from assistant.helpdesk.models import Refund, Transfer
from assistant.helpdesk.models.stripe import FOR_STAFF, KEY_WINDOW, Payment, Problem, RefundAtStripe
from assistant.helpdesk.paying import reading, sdk
from assistant.helpdesk.paying.news import Topic, tell_supervisors
from assistant.models import ToolCall
from project.runtime import leases

# The last request has an hour in which to arrive while Stripe still has its key.
SEND_FOR = KEY_WINDOW - timedelta(hours=1)
# A bank can still return a refund that has succeeded.
FOLLOW_FOR = timedelta(days=35)
REPORT_AFTER = timedelta(minutes=10)
SOONEST, HELD_SECONDS, HOUR, DAY = 5, 30, 3600, 86400


def pay(call_id: UUID | str) -> None:
    if not (transfer := leases.claim(Transfer, call_id, along="refund")):
        return
    with leases.kept(transfer):
        if not transfer.began_at and not transfer.is_restored and gate().is_paused():
            leases.update(transfer, **leases.RELEASED, due_at=leases.after(HELD_SECONDS))
            return
        try:
            # Before the first try too: a restored database may not know of an earlier one.
            payment = sdk.read(transfer.payment_id)
        except sdk.StripeError as error:
            _wait(transfer, error.problem, error.code)
            return
        reading.store(transfer.refund.order_id, payment)
        if found := payment.refund_of(transfer.pk):
            _adopt(transfer, found)
        elif transfer.stripe_id or transfer.refund.failed_at:
            _wait(transfer, Problem.NO_ANSWER)
        elif not (obstacle := _obstacle(transfer, payment)):
            _send(transfer)
        elif obstacle in FOR_STAFF or transfer.may_be_in_flight:
            _wait(transfer, obstacle)
        else:
            _fail(transfer, obstacle)


def _obstacle(transfer: Transfer, payment: Payment) -> Problem | None:
    if transfer.is_restored:
        return Problem.RESTORED
    if Refund.objects.made_elsewhere(payment) > transfer.refunded_elsewhere:
        # It may be this very refund, made by someone who tired of waiting.
        return Problem.OVERTAKEN
    return Problem.NO_ANSWER if _is_too_late(transfer) else None


def _is_too_late(transfer: Transfer) -> bool:
    return bool(transfer.began_at and timezone.now() > transfer.began_at + SEND_FOR)


def _send(transfer: Transfer) -> None:
    if gate().is_paused():
        _wait(transfer, transfer.problem, transfer.code)
        return
    with _holding(transfer) as (refund, call):
        transfer.sends, transfer.began_at = transfer.sends + 1, transfer.began_at or timezone.now()
        leases.update(transfer, sends=transfer.sends, began_at=transfer.began_at)
        details = {"payment_id": transfer.payment_id, "attempt": transfer.sends}
        refunds.save(refund, call, "refund.began", actor=None, **details)
    # A pause may have crossed that commit, or this worker may have been frozen since.
    leases.update(transfer, attempts=0)
    if gate().is_paused() or _is_too_late(transfer):
        _not_sent(transfer, transfer.problem, transfer.code)
        return
    try:
        made = sdk.send(transfer, refund.amount, refund.currency)
    except sdk.StripeError as error:
        if error.problem == Problem.NO_ANSWER:
            _wait(transfer, error.problem, error.code)
        # The refusal of a retry says nothing about the first try, unless it repeats its answer.
        elif error.problem == Problem.REFUSED and (transfer.sends == 1 or error.is_replay):
            _fail(transfer, error.problem, error.code)
        else:
            _not_sent(transfer, error.problem, error.code)
    else:
        _adopt(transfer, made)


def _not_sent(transfer: Transfer, problem: str, code: str) -> None:
    sends = transfer.sends - 1
    leases.update(transfer, sends=sends, began_at=transfer.began_at if sends else None)
    _wait(transfer, problem, code)


def _adopt(transfer: Transfer, found: RefundAtStripe) -> None:
    """Stripe's word stands, whatever was believed before."""
    if found.has_failed:
        _fail(transfer, Problem.FAILED, found.failure_reason or found.status, stripe_id=found.id)
        return
    with _holding(transfer) as (refund, call):
        is_paid = found.status == "succeeded"
        if (transfer.stripe_id, bool(refund.paid_at), refund.failed_at) != (
            found.id,
            is_paid,
            None,
        ):
            if refund.failed_at:
                tell_supervisors(refund, Topic.REVIVED)
            elif is_paid and (transfer.stripe_id or transfer.is_reported):
                tell_supervisors(refund, Topic.PAID)
            # The amounts differ only if a restore has undone a reviewer's edit.
            refund.amount, refund.failed_at = found.amount, None
            refund.paid_at = timezone.now() if is_paid else None
            kind = "refund.paid" if is_paid else "refund.pending"
            refunds.save(refund, call, kind, actor=None, stripe_id=found.id)
        began_at = transfer.began_at or timezone.now()
        _release(transfer, refund, stripe_id=found.id, began_at=began_at, problem="", code="")


def _fail(transfer: Transfer, problem: Problem, code: str = "", **fields: str) -> None:
    with _holding(transfer) as (refund, call):
        if not refund.failed_at:
            refund.paid_at, refund.failed_at = None, timezone.now()
            refunds.save(refund, call, "refund.failed", actor=None, cause=problem, code=code)
            tell_supervisors(refund, Topic.FAILED)
        _release(transfer, refund, problem=problem, code=code[:100], **fields)


def _wait(transfer: Transfer, problem: str, code: str = "") -> None:
    with _holding(transfer) as (refund, _call):
        if refund.paid_at or refund.failed_at:
            _release(transfer, refund)
            return
        is_old = timezone.now() > refund.created_at + REPORT_AFTER
        is_overdue = problem in FOR_STAFF or (bool(problem) and is_old)
        if is_overdue and not transfer.is_reported:
            tell_supervisors(refund, Topic.DELAYED)
        if problem != transfer.problem:
            wake.queue()
        is_reported = transfer.is_reported or is_overdue
        _release(transfer, refund, problem=problem, code=code[:100], is_reported=is_reported)


def _release(transfer: Transfer, refund: Refund, **fields: Any) -> None:
    now = timezone.now()
    if ended_at := refund.paid_at or refund.failed_at:
        due_at = leases.after(DAY) if now < ended_at + FOLLOW_FOR else None
    else:
        age = int((now - refund.created_at).total_seconds())
        due_at = leases.after(min(max(age // 4, SOONEST), HOUR))
    leases.update(transfer, **leases.RELEASED, due_at=due_at, **fields)


@contextmanager
def _holding(transfer: Transfer) -> Iterator[tuple[Refund, ToolCall | None]]:
    with transaction.atomic(durable=True):
        locked = refunds.lock(transfer.refund)
        # This locks the row, if the lease is still ours.
        leases.update(transfer, attempts=0)
        yield locked
