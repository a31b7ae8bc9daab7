"""A write that uses every way of describing itself, over the tests' `world`."""

from pydantic import BaseModel

from assistant.tools import Arguments, Context, write_tool
from tests.support.tools import look_up, world

__all__ = ["look_up", "swap_items"]

NAMES = {"7706410293": "Desk lamp, brass", "1151293680": "Oak shelf"}


class Address(BaseModel):
    city: str


class Swap(Arguments):
    order_id: str
    item_ids: list[str] = []
    address: Address | None = None


class Order(BaseModel):
    city: str
    risk: str = "unscored"
    balance: int


def order(context, arguments) -> Order:
    return Order(city="Oslo", risk="HIGH RISK", balance=world.balance)


@write_tool(
    facts=order,
    public=("city",),
    guarded=("order_id", "item_ids"),
    summary=lambda swap, facts: f"Swap on {swap.order_id} ({facts.risk})",
    vouches=lambda swap, facts: {
        f"item_ids.{n}": NAMES.get(i) for n, i in enumerate(swap.item_ids)
    },
    replaces=lambda swap, facts: {"address": {"city": facts.city}},
)
def swap_items(context: Context, arguments: Swap):
    """Swaps items of an order."""
    world.letters.append(arguments)
    return {"done": "PLAIN", "for_staff": {"margin": "STAFF"}, "for_requester": "REQUESTER"}
