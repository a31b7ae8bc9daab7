"""What Stripe says of an order's payment. It is stored, so that a transaction can rest on it."""

from decimal import Decimal
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from assistant.helpdesk.models import Order, Refund
from assistant.helpdesk.models.orders import ZERO
from assistant.helpdesk.models.stripe import Payment, Problem
from assistant.helpdesk.paying import sdk, units
from assistant.tools import ToolError, timeouts
from assistant.tools.tool import ArgumentsError, Json
from project.core import money


def refresh(order: Order) -> None:
    """No transaction may be open."""
    try:
        store(order.pk, sdk.read(order.payment_id))
    except sdk.StripeError as error:
        if error.problem != Problem.NOT_FOUND:
            raise _unread(error.problem) from None
        store(order.pk, Payment(id=order.payment_id))


def store(order_id: int, payment: Payment) -> None:
    """A slow answer does not replace one that was asked for after it."""
    older = Q(stripe_reading__read_at__isnull=True) | Q(
        stripe_reading__read_at__lte=payment.read_at
    )
    order = Order.objects.filter(older, pk=order_id, payment_id=payment.id)
    order.update(stripe_reading=payment.model_dump(mode="json"))


def applies_to(order: Order) -> bool:
    return bool(settings.SAYSO_STRIPE_KEY and order.payment_id)


def pays(order: Order) -> Payment | None:
    """The payment from which a refund that is approved now would be paid."""
    payment = order.payment
    return payment if applies_to(order) and payment and payment.captured else None


def facts(order: Order, amount: Decimal, call_id: UUID) -> Json:
    """Of a locked order. It refuses an amount that Stripe could not pay."""
    if not applies_to(order):
        return {}
    if (order.stripe_reading or {}).get("id") != order.payment_id:
        raise _unread(Problem.NO_ANSWER)
    said = Payment.model_validate(order.stripe_reading)
    either_way = {"payment_id": said.id, "payment_disputed": said.is_disputed or None}
    if not (payment := pays(order)):
        return either_way | {"moves_money": False, "payment_currency": said.currency or None}
    if amount % (step := units.step(order.currency)):
        raise ArgumentsError.breaking("amount", "multiple_of", multiple_of=str(step))
    if amount > (left := _left(payment, call_id)):
        most = money.written(left, order.currency)
        raise ToolError("amount_too_high", f"Only {most} of order {order} is left to refund.")
    sent = payment.refund_of(call_id)
    return either_way | {
        "moves_money": True,
        "left_at_stripe": money.exact(left, order.currency),
        "stripe_test_mode": payment.is_test or None,
        "already_at_stripe": sent.id if sent and not sent.has_failed else None,
    }


def _left(payment: Payment, call_id: UUID) -> Decimal:
    """Ours count once, whether or not Stripe has them yet. Orders may share a payment."""
    ours = sum(refund.amount for refund in Refund.objects.through_stripe(payment))
    elsewhere = Refund.objects.made_elsewhere(payment, asking=call_id)
    return max(payment.captured - ours - elsewhere, ZERO)


def _unread(problem: Problem) -> ToolError:
    # With this code an approval outlasts the outage.
    message = f"The payment could not be checked. {problem.label} Try again later."
    return ToolError(timeouts.UNAVAILABLE, message, retry_after_seconds=30)
