"""The shop's tools, which vouch for what they check: SAYSO_TOOLS=tests.benchmarks.retail.tools"""

from functools import wraps
from typing import Annotated, get_type_hints

from pydantic import Field

from assistant.tools import Arguments, Context, Effect, write_tool
from tests.benchmarks.retail import policy, reads
from tests.benchmarks.retail.reads import ADDRESS, OrderId, customer
from tests.benchmarks.retail.shop import shop

READS = get_account, get_order, list_products, get_product, search_help = (
    reads.get_account,
    reads.get_order,
    reads.list_products,
    reads.get_product,
    reads.search_help,
)
GUARDED = ["order_id", "item_ids", "new_item_ids", "payment_method_id", "street"]
OWN_ORDER = {"order_id": "One of the customer's own orders"}

ItemIds = Annotated[list[str], Field(min_length=1, description="As get_order gave them.")]
MethodId = Annotated[str, Field(description="As get_account gave it.")]


class Change(Arguments):
    comment: str | None = Field(None, description="Anything else that the warehouse should know.")


class Cancel(Change):
    order_id: OrderId
    reason: str = Field(description="Why, in a few words.")


class Pay(Change):
    order_id: OrderId
    payment_method_id: MethodId


class Return(Pay):
    item_ids: ItemIds


class Swap(Return):
    new_item_ids: list[str] = Field(description="From get_product, one for each old item.")


class Address(Change):
    street: str = Field(examples=["1 Mill Lane"])
    unit: str
    city: str
    state: str
    zip: str
    country: str


class OrderAddress(Address):
    order_id: OrderId


def shop_write(facts, **options):
    """A write that the shop does once for each key, and whose facts its customer may see."""

    def decorate(function):
        @wraps(function)
        def once(context, arguments):
            if context.idempotency_key not in shop.done:
                shop.done[context.idempotency_key] = function(context, arguments)
            return shop.done[context.idempotency_key]

        names = get_type_hints(function)["arguments"].model_fields
        return write_tool(
            effect=Effect.IDEMPOTENT,
            facts=facts,
            public=tuple(get_type_hints(facts)["return"].model_fields),
            guarded=tuple(name for name in GUARDED if name in names),
            **options,
        )(once)

    return decorate


def _method_checked(arguments, facts):
    return OWN_ORDER | {"payment_method_id": facts.payment_method}


def _return_checked(arguments, facts):
    items = {f"item_ids.{n}": item.name for n, item in enumerate(facts.items)}
    return _method_checked(arguments, facts) | items


def _swaps_checked(arguments, facts):
    old = {f"item_ids.{n}": swap.old for n, swap in enumerate(facts.swaps)}
    new = {f"new_item_ids.{n}": swap.new for n, swap in enumerate(facts.swaps)}
    return _method_checked(arguments, facts) | old | new


def _street_checked(arguments, facts):
    return {"street": "A street that the customer has used"} if facts.is_street_on_file else {}


def _products(names):
    return ", ".join(name.partition(",")[0] for name in names)


def _swapping(arguments, facts):
    money = f"charge ${facts.to_pay}" if facts.to_pay >= 0 else f"refund ${-facts.to_pay}"
    products = _products(swap.old for swap in facts.swaps)
    return f"{products} in order {arguments.order_id}, and {money} to {facts.payment_method}"


def _set(arguments, **fields):
    order = shop.orders[arguments.order_id]
    order.update(fields)
    return {"order_id": order["order_id"], "status": order["status"]}


def _address(arguments):
    return {theirs: getattr(arguments, ours) for ours, theirs in ADDRESS.items()}


@shop_write(
    policy.cancellation,
    summary=lambda a, f: f"Cancel order {a.order_id}, and refund ${f.refund} to {f.payment_method}",
    vouches=lambda a, f: OWN_ORDER,
)
def cancel_order(context: Context, arguments: Cancel) -> dict:
    """Cancels a whole order that has not shipped. Use when the user no longer wants any of it.
    Do not use once it is delivered: use return_items. Examples: "Call that order off"."""
    return _set(arguments, status="cancelled")


@shop_write(
    policy.returning,
    summary=lambda a, f: (
        f"Return {_products(item.name for item in f.items)} from order {a.order_id},"
        f" and refund ${f.refund} to {f.payment_method}"
    ),
    vouches=_return_checked,
)
def return_items(context: Context, arguments: Return) -> dict:
    """Takes delivered items back for a refund. Use once for an order, with all its items to
    return. Do not use for a replacement: use exchange_items. Examples: "Take the lamp back"."""
    return _set(arguments, status="being returned")


@shop_write(
    policy.exchange, summary=lambda a, f: f"Exchange {_swapping(a, f)}", vouches=_swaps_checked
)
def exchange_items(context: Context, arguments: Swap) -> dict:
    """Replaces delivered items with other versions. Use once for an order. Do not use before it
    ships: use change_items. Examples: "These boots are too small"."""
    return _set(arguments, status="being exchanged")


@shop_write(
    policy.item_change, summary=lambda a, f: f"Change {_swapping(a, f)}", vouches=_swaps_checked
)
def change_items(context: Context, arguments: Swap) -> dict:
    """Puts other versions of its items in an order that has not shipped. Use once for an order.
    Do not use once it is delivered: use exchange_items. Examples: "Make it the red one"."""
    items = shop.orders[arguments.order_id]["items"]
    for old_id, new_id in zip(arguments.item_ids, arguments.new_item_ids, strict=True):
        item = next(item for item in items if item["item_id"] == old_id)
        new = shop.products[item["product_id"]]["variants"][new_id]
        item.update({key: new[key] for key in ["item_id", "options", "price"]})
    return _set(arguments, status=policy.ITEMS_CHANGED)


@shop_write(
    policy.payment_change,
    summary=lambda a, f: f"Pay ${f.total} for order {a.order_id} with {f.payment_method}",
    vouches=_method_checked,
    replaces=lambda a, f: {"payment_method_id": f.paid_with},
)
def change_payment(context: Context, arguments: Pay) -> dict:
    """Pays for an order that has not shipped in another way. Use when the user names another of
    their methods. Do not use for refunds. Examples: "Put it on my Visa instead"."""
    payment = {"transaction_type": "payment", "payment_method_id": arguments.payment_method_id}
    history = shop.orders[arguments.order_id]["payment_history"]
    return _set(arguments, payment_history=[*history, payment])


@shop_write(
    policy.order_move,
    summary=lambda a, f: f"Send order {a.order_id} to {a.street}, {a.city}",
    vouches=lambda a, f: OWN_ORDER | _street_checked(a, f),
    replaces=lambda a, f: f.present_address,
)
def change_order_address(context: Context, arguments: OrderAddress) -> dict:
    """Sends an order that has not shipped somewhere else. Use for one order. Do not use for later
    ones: use change_account_address. Examples: "Ship it to my office"."""
    return _set(arguments, address=_address(arguments))


@shop_write(
    policy.account_move,
    summary=lambda a, f: f"Change the account's address to {a.street}, {a.city}",
    vouches=_street_checked,
    replaces=lambda a, f: f.present_address,
)
def change_account_address(context: Context, arguments: Address) -> dict:
    """Changes where the user's later orders go. Use when they have moved. Do not use for an order
    that is already placed: use change_order_address. Examples: "I have a new address"."""
    customer(context)["address"] = _address(arguments)
    return {"address": reads.address_of(customer(context))}
