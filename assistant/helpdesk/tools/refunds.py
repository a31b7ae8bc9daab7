from datetime import date
from decimal import Decimal
from typing import Annotated

from django.conf import settings
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema

from assistant.helpdesk.actions import refunds
from assistant.helpdesk.models import Order
from assistant.helpdesk.models.orders import MOST_DECIMALS, WHOLE_DIGITS, RefundStatus
from assistant.helpdesk.paying import reading
from assistant.helpdesk.tools.arguments import OrderId, TrimmedArguments
from assistant.helpdesk.tools.numbers import find_order, resolve_order
from assistant.helpdesk.tools.orders import listed_items
from assistant.tools import Context, Effect, ToolError, write_tool
from assistant.tools.tool import ArgumentsError, Json
from project.core import money

Amount = Annotated[
    Decimal,
    Field(gt=0, max_digits=WHOLE_DIGITS + MOST_DECIMALS, decimal_places=MOST_DECIMALS),
    # So that 20 and 20.0 are one and the same request.
    AfterValidator(lambda amount: money.padded(amount)),
    WithJsonSchema({"type": "number", "exclusiveMinimum": 0}),
]
# A fact that most orders do not have.
UNLESS_NONE = Field(exclude_if=lambda value: value is None)
ABOUT_THE_ORDER = ("order_status", "placed_on", "items", "more_items", "order_numbers")
DISAGREEMENT = ("refunded_by_shop", "paid_from_here")
ABOUT_THE_PAYMENT = ("payment_currency", "stripe_test_mode", "already_at_stripe")


class RefundArguments(TrimmedArguments):
    order_id: OrderId
    amount: Amount = Field(description=gettext_noop("How much to refund, in the order's currency."))
    reason: str = Field(
        min_length=1, max_length=2000, description=gettext_noop("Why, as the user gave it.")
    )


class Balance(BaseModel):
    order_total: Decimal
    refunded_so_far: Decimal
    currency: str
    order_status: str = ""
    placed_on: date | None = None
    items: list[str] = []
    more_items: Annotated[int | None, UNLESS_NONE] = None
    # Once it has been renamed: the present one first.
    order_numbers: Annotated[list[str] | None, UNLESS_NONE] = None
    # Where these two disagree.
    refunded_by_shop: Annotated[Decimal | None, UNLESS_NONE] = None
    paid_from_here: Annotated[Decimal | None, UNLESS_NONE] = None

    # With a Stripe key, for an order that has a payment.
    payment_id: Annotated[str | None, UNLESS_NONE] = None
    moves_money: Annotated[bool | None, UNLESS_NONE] = None
    left_at_stripe: Annotated[Decimal | None, UNLESS_NONE] = None
    payment_disputed: Annotated[bool | None, UNLESS_NONE] = None
    payment_currency: Annotated[str | None, UNLESS_NONE] = None
    stripe_test_mode: Annotated[bool | None, UNLESS_NONE] = None
    already_at_stripe: Annotated[str | None, UNLESS_NONE] = None


class Exposure(BaseModel):
    refunded_and_pending: Decimal = Field(
        description=gettext_noop(
            "What the order has had refunded, plus this refund and its others that wait."
        )
    )


def ask_stripe(context: Context, arguments: RefundArguments) -> None:
    if settings.SAYSO_STRIPE_KEY and (order := find_order(context, arguments.order_id)).payment_id:
        reading.refresh(order)


def balance(context: Context, arguments: RefundArguments) -> Balance:
    order = find_order(context, arguments.order_id, lock=True)
    currency = order.currency
    if arguments.amount != money.rounded(arguments.amount, currency):
        places = money.decimals(currency)
        raise ArgumentsError.breaking("amount", "decimal_max_places", decimal_places=places)
    if order.total and not order.taken():
        raise ToolError("not_paid", f"Order {order} has not been paid, or not in full.")
    if arguments.amount > (left := order.left_to_refund(asking=context.call_id)):
        most = money.written(left, currency)
        raise ToolError("amount_too_high", f"Only {most} of order {order} is left to refund.")
    former = [each.number for each in order.former_numbers.all()]
    return Balance(
        order_total=money.exact(order.total, currency),
        refunded_so_far=money.exact(order.refunded(asking=context.call_id), currency),
        currency=currency,
        order_status=order.status,
        placed_on=order.placed_on,
        order_numbers=[order.external_id, *former] if former else None,
        **listed_items(order),
        **_disagreement(order),
        **reading.facts(order, arguments.amount, context.call_id),
    )


def _disagreement(order: Order) -> Json:
    if order.refunded_by_shop is None or order.refunded_by_shop == (paid := order.paid_back()):
        return {}
    return {
        "refunded_by_shop": money.exact(order.refunded_by_shop, order.currency),
        "paid_from_here": money.exact(paid, order.currency),
    }


def summary(arguments: RefundArguments, facts: Balance) -> str:
    amount = money.written(arguments.amount, facts.currency)
    values = {"amount": amount, "order": (facts.order_numbers or [arguments.order_id])[0]}
    return gettext("Refund %(amount)s on order %(order)s") % values


def vouches(arguments: RefundArguments, facts: Balance) -> Json:
    # `balance` finds only the customer's own orders.
    checked = {"order_id": gettext_noop("An order on this account")}
    if arguments.amount == facts.order_total - facts.refunded_so_far:
        checked["amount"] = gettext_noop("All that is left to refund")
    return checked


def exposure(
    arguments: RefundArguments, facts: Balance, pending: list[RefundArguments]
) -> Exposure:
    numbers = facts.order_numbers or [arguments.order_id]
    others = sum(other.amount for other in pending if other.order_id in numbers)
    everything = facts.refunded_so_far + arguments.amount + others
    return Exposure(refunded_and_pending=money.exact(everything, facts.currency))


def outcome(result: Json) -> StrOrPromise:
    return dict(RefundStatus.choices).get(result.get("status", ""), "")


@write_tool(
    title=_("Refund an order"),
    effect=Effect.DATABASE,
    fetch=ask_stripe,
    facts=balance,
    totals=exposure,
    resolve=resolve_order,
    background=(*ABOUT_THE_ORDER, *DISAGREEMENT, *ABOUT_THE_PAYMENT),
    public=("order_total", "refunded_so_far", "currency", *ABOUT_THE_ORDER),
    summary=summary,
    vouches=vouches,
    outcome=outcome,
    guarded=("order_id", "amount"),
    template="assistant/helpdesk/calls/refund.html",
)
def issue_refund(context: Context, arguments: RefundArguments) -> Json:
    """Refunds all or part of one of the user's orders, once staff approve. Use when the user asks
    for money back on an order. Do not use for questions about the refund policy. Returns the
    amount and the refund's status.

    Examples: "Pay me back for this order", "I'd like to be reimbursed", "Solicito el reembolso de
    mi dinero"
    """
    # `balance` has just passed, in this transaction and under the same lock.
    order = find_order(context, arguments.order_id, lock=True)
    return refunds.result(refunds.add(order, arguments.amount, arguments.reason, context.call_id))
