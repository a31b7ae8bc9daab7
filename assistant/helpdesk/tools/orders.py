from django.utils.translation import gettext_lazy as _

from assistant.helpdesk import access
from assistant.helpdesk.models import Order, OrderLine
from assistant.helpdesk.tools.arguments import OrderId
from assistant.helpdesk.tools.numbers import find_order, resolve_order
from assistant.tools import Arguments, Context, read_tool
from assistant.tools.tool import Json
from project.core import money

MOST_LISTED = 10
MOST_ITEMS = 20


class OrderArguments(Arguments):
    order_id: OrderId


@read_tool(title=_("Look up an order"), resolve=resolve_order, untrusted=("details",))
def get_order_status(context: Context, arguments: OrderArguments) -> Json:
    """Looks up one of the user's orders. Use when the user asks where an order is, when it arrives
    or whether it has been refunded, and gives its id. Do not use for invoices or without an id.
    Returns its status, items, total, tracking, delivery date and refunds.

    Examples: "Is my package on its way?", "Has the refund for this order been paid yet?", "¿Cuándo
    llegará mi pedido?"
    """
    order = find_order(context, arguments.order_id)
    details = {
        "carrier": order.carrier,
        "tracking_number": order.tracking_number,
        "tracking_link": order.tracking_url,
        "expected_on": order.expected_on,
        **listed_items(order),
        "refunded_by_shop": order.refunded_by_shop
        and money.written(order.refunded_by_shop, order.currency),
        "left_to_refund": money.written(order.left_to_refund(), order.currency),
        "details": [f"{name}: {text}" for name, text in (order.details or {}).items()],
    }
    # Even if there are none: a missing field does not say so.
    refunds = [refund.as_result() for refund in order.refunds.all()]
    return _summary(order) | _filled(details) | {"refunds": refunds}


@read_tool(title=_("List recent orders"))
def list_recent_orders(context: Context, arguments: Arguments) -> Json:
    """Lists the user's latest orders. Use when the user asks about their past purchases and gives
    no id. Do not use when the id is known. Returns each order's id, status, date and total, newest
    first.

    Examples: "What have I bought so far?", "Show my purchase history", "Lista mis últimas compras"
    """
    orders = list(access.own_orders(context.user).order_by("-placed_on", "-pk")[: MOST_LISTED + 1])
    result: Json = {"orders": [_summary(order) for order in orders[:MOST_LISTED]]}
    if not orders:
        result["note"] = "This account has no orders."
    elif len(orders) > MOST_LISTED:
        result["note"] = "There are older orders too."
        result["for_model"] = "Look one up by its id."
    return result


@read_tool(title=_("Look up an invoice"), resolve=resolve_order)
def get_invoice(context: Context, arguments: OrderArguments) -> Json:
    """Looks up the invoices for one of the user's orders. Use when the user asks for an invoice or
    a receipt, what they were charged, or whether an order is paid. Do not use for delivery
    questions. Returns each invoice's id, status, dates, total and link.

    Examples: "Get me the bill for this order", "What did I pay in tax?", "Quiero la factura de mi
    compra"
    """
    order = find_order(context, arguments.order_id)
    invoices = [
        {
            "invoice_id": invoice.external_id,
            "status": invoice.status,
            "total": money.written(invoice.total, order.currency),
            "issued_on": invoice.issued_on,
        }
        | _filled({"due_on": invoice.due_on, "link": invoice.url})
        for invoice in order.invoices.order_by("-issued_on", "-pk")
    ]
    note = {} if invoices else {"note": "This order has no invoice yet."}
    return {"order_id": order.external_id, "invoices": invoices, **note}


def listed_items(order: Order) -> Json:
    items = [_described(line, order.currency) for line in order.lines.all()]
    return _filled({"items": items[:MOST_ITEMS], "more_items": len(items[MOST_ITEMS:])})


def _described(line: OrderLine, currency: str) -> str:
    sku = f" [{line.sku}]" if line.sku else ""
    return f"{line}{sku}" + (
        "" if line.price is None else f" @ {money.written(line.price, currency)}"
    )


def _summary(order: Order) -> Json:
    return {
        "order_id": order.external_id,
        "status": order.status,
        "placed_on": order.placed_on,
        "total": money.written(order.total, order.currency),
    }


def _filled(details: Json) -> Json:
    return {name: value for name, value in details.items() if value}
