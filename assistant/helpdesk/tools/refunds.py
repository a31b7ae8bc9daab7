from datetime import date
from decimal import Decimal
from typing import Annotated

from django.conf import settings
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _
from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema

from assistant.helpdesk import access
from assistant.helpdesk.models import Order
from assistant.helpdesk.models.orders import MONEY_DIGITS, ZERO
from assistant.helpdesk.tools.arguments import OrderId, TrimmedArguments
from assistant.helpdesk.tools.orders import listed_items, money, no_such_order, refund_status
from assistant.tools import Context, Effect, ToolError, write_tool
from assistant.tools.tool import Json

Amount = Annotated[
    Decimal,
    Field(gt=0, max_digits=MONEY_DIGITS, decimal_places=2),
    # So that 20 and 20.0 are one and the same request.
    AfterValidator(lambda amount: amount.quantize(ZERO)),
    WithJsonSchema({"type": "number", "exclusiveMinimum": 0}),
]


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


class Exposure(BaseModel):
    refunded_and_pending: Decimal = Field(
        description=gettext_noop(
            "What the order has had refunded, plus this refund and its others that wait."
        )
    )


def balance(context: Context, arguments: RefundArguments) -> Balance:
    order = _locked_order(context, arguments)
    refunded = order.refunded()
    if arguments.amount > (left := max(order.total - refunded, ZERO)):
        raise ToolError(
            "amount_too_high", f"Only {money(left)} of order {order} is left to refund."
        )
    return Balance(
        order_total=order.total,
        refunded_so_far=refunded,
        currency=settings.SAYSO_CURRENCY,
        order_status=order.status,
        placed_on=order.placed_on,
        items=listed_items(order),
    )


def summary(arguments: RefundArguments, facts: Balance) -> str:
    values = {"amount": f"{arguments.amount} {facts.currency}", "order": arguments.order_id}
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
    others = sum(other.amount for other in pending if other.order_id == arguments.order_id)
    return Exposure(refunded_and_pending=facts.refunded_so_far + arguments.amount + others)


@write_tool(
    title=_("Refund an order"),
    effect=Effect.DATABASE,
    facts=balance,
    totals=exposure,
    background=("order_status", "placed_on", "items"),
    public=tuple(Balance.model_fields),
    summary=summary,
    vouches=vouches,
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
    order = _locked_order(context, arguments)
    refund = order.refunds.create(
        amount=arguments.amount,
        currency=settings.SAYSO_CURRENCY,
        reason=arguments.reason,
        call_id=context.call_id,
    )
    return {
        "order_id": order.external_id,
        "refund": money(refund.amount),
        "status": refund_status(refund),
    }


def _locked_order(context: Context, arguments: RefundArguments) -> Order:
    orders = access.own_orders(context.user).select_for_update(no_key=True)
    if order := orders.filter(external_id=arguments.order_id).first():
        return order
    raise no_such_order(arguments.order_id)
