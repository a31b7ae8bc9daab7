"""What the shop refuses outright, as facts, and whom it asks about the rest, as rules."""

from decimal import Decimal

from pydantic import BaseModel

from approvals.models import Rule
from assistant.tools import ToolError
from assistant.tools.registry import write_tools
from tests.benchmarks.retail.reads import address_of, customer, method_name, own_order, paid_with
from tests.benchmarks.retail.shop import shop
from tests.support.driving import add_rule

ITEMS_CHANGED = "pending, items changed"
# Staff decide above these amounts, in dollars. The customer confirms everything else.
FOR_STAFF = [
    ("return_items", "refund", 1000),
    ("exchange_items", "to_pay", 500),
    ("change_items", "to_pay", 500),
]


class Item(BaseModel):
    name: str
    price: Decimal


class Swap(BaseModel):
    old: str
    new: str
    difference: Decimal


class Refund(BaseModel):
    order_status: str
    items: list[Item]
    refund: Decimal
    payment_method: str


class Swaps(BaseModel):
    order_status: str
    swaps: list[Swap]
    to_pay: Decimal
    payment_method: str


class Payment(BaseModel):
    total: Decimal
    paid_with: str
    payment_method: str


class Move(BaseModel):
    present_address: dict[str, str]
    is_street_on_file: bool


def cancellation(context, arguments) -> Refund:
    order = _order(context, arguments, "pending")
    return Refund(**_refund(order, order["items"], _method(context, paid_with(order))))


def returning(context, arguments) -> Refund:
    order = _order(context, arguments, "delivered")
    method = _method(context, arguments.payment_method_id)
    if method["id"] != paid_with(order) and method["source"] != "gift_card":
        raise ToolError("wrong_method", "Offer the method that paid for it, or a gift card.")
    return Refund(**_refund(order, _items(order, arguments.item_ids), method))


def exchange(context, arguments) -> Swaps:
    return _swaps(context, arguments, "delivered")


def item_change(context, arguments) -> Swaps:
    return _swaps(context, arguments, "pending")


def payment_change(context, arguments) -> Payment:
    order = _order(context, arguments, "pending", ITEMS_CHANGED)
    if arguments.payment_method_id == paid_with(order):
        raise ToolError("no_change", "That method already pays for this order.")
    total = sum(map(_price, order["items"]))
    return Payment(
        total=total,
        paid_with=method_name(_method(context, paid_with(order))),
        payment_method=method_name(_method(context, arguments.payment_method_id, total)),
    )


def order_move(context, arguments) -> Move:
    return _move(context, arguments, _order(context, arguments, "pending", ITEMS_CHANGED))


def account_move(context, arguments) -> Move:
    return _move(context, arguments, customer(context))


def _order(context, arguments, *statuses):
    order = own_order(context, arguments.order_id)
    if order["status"] not in statuses:
        message = f"This needs an order that is {statuses[0]}, and it is {order['status']}."
        raise ToolError("wrong_status", message)
    return order


def _method(context, method_id, to_pay=0):
    if not (method := customer(context)["payment_methods"].get(method_id)):
        raise ToolError("not_found", "The user has no such payment method. See get_account.")
    if "balance" in method and Decimal(str(method["balance"])) < to_pay:
        raise ToolError("low_balance", "The gift card holds too little. Offer another method.")
    return method


def _items(order, item_ids):
    held = [item["item_id"] for item in order["items"]]
    if any(item_ids.count(item_id) > held.count(item_id) for item_id in item_ids):
        raise ToolError("not_found", "The order does not hold those items. See get_order.")
    return [order["items"][held.index(item_id)] for item_id in item_ids]


def _price(item):
    return Decimal(f"{item['price']:.2f}")


def _name(item):
    return ", ".join([item["name"], *item["options"].values()])


def _refund(order, items, method):
    return {
        "order_status": order["status"],
        "items": [Item(name=_name(item), price=_price(item)) for item in items],
        "refund": sum(map(_price, items)),
        "payment_method": method_name(method),
    }


def _swaps(context, arguments, status):
    order, swaps = _order(context, arguments, status), []
    if len(arguments.item_ids) != len(arguments.new_item_ids):
        raise ToolError("unpaired", "Give one new item for each old one.")
    for old, new_id in zip(_items(order, arguments.item_ids), arguments.new_item_ids, strict=True):
        new = shop.products[old["product_id"]]["variants"].get(new_id)
        if not (new and new["available"]):
            raise ToolError("not_available", "Offer a version of that product that is in stock.")
        difference = _price(new) - _price(old)
        swaps.append(Swap(old=_name(old), new=_name(old | new), difference=difference))
    to_pay = sum(swap.difference for swap in swaps)
    method = method_name(_method(context, arguments.payment_method_id, to_pay))
    return Swaps(order_status=status, swaps=swaps, to_pay=to_pay, payment_method=method)


def _move(context, arguments, record):
    streets = [address["address1"] for address in shop.addresses_of(context.user.username)]
    return Move(present_address=address_of(record), is_street_on_file=arguments.street in streets)


def add_rules():
    for name, tool in write_tools().items():
        add_rule(name=f"{tool.title}: the customer", tool=name, outcome=Rule.Outcome.REQUESTER)
    for name, fact, most in FOR_STAFF:
        title = f"{write_tools()[name].title}: staff, above {most} dollars"
        add_rule((f"facts.{fact}", "above", str(most)), name=title, tool=name)
