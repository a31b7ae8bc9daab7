"""Tools in shapes that the built-in ones do not have."""

from datetime import date
from decimal import Decimal

from pydantic import BaseModel, ConfigDict

from assistant.tools import Arguments, Context, ToolError, read_tool, write_tool
from tests.support.tools import world


class Key(Arguments):
    key: str


@read_tool(untrusted=("reviews.text",))
def fetch(context: Context, arguments: Key):
    """Fetches."""
    return world.records[arguments.key]


@read_tool(untrusted=("text",))
def list_reviews(context: Context, arguments: Key) -> list:
    """Lists reviews."""
    return world.records[arguments.key]


class Basket(Arguments):
    quantities: dict[str, int]


@write_tool(guarded=("quantities",))
def order_basket(context: Context, arguments: Basket):
    """Orders SKU -> quantity."""
    return {"ok": True}


class Order(Arguments):
    sku: str
    quantity: int = 1


@write_tool(guarded=("sku", "quantity"))
def create_order(context: Context, arguments: Order):
    """As the tutorial's."""
    return {"ok": True}


class Cancel(Arguments):
    order_id: str
    note: str = ""


@write_tool(guarded=("order_id",))
def cancel(context: Context, arguments: Cancel):
    """Cancels."""
    return {"ok": True}


class Line(BaseModel):
    amount: Decimal


class Credit(Arguments):
    amount: Decimal | None = None
    lines: list[Line] = []


@write_tool(guarded=("amount", "lines"))
def credit(context: Context, arguments: Credit):
    """Credits."""
    return {"ok": True}


class Resend(Arguments):
    order_id: str
    copies: int = 1


@write_tool(
    guarded=("order_id",),
    template="assistant/helpdesk/calls/refund.html",
    summary=lambda a, f: f"Resend order {a.order_id}",
)
def resend(context: Context, arguments: Resend):
    """Resends."""
    return {"ok": True}


class Address(BaseModel):
    city: str


class Move(Arguments):
    address: Address
    limit: Decimal
    on: date
    items: list[str] = []


class Record(BaseModel):
    address: Address
    limit: Decimal
    on: date
    items: list[str]


def record(context, arguments) -> Record:
    if world.records.get("down"):
        raise ToolError("unavailable", "The shop is busy. Try later.", retry_after_seconds=5)
    return Record(
        address=Address(city=world.records.get("city", "Oslo")),
        limit=Decimal("12.50"),
        on=date(2027, 1, 5),
        items=["lamp", "shelf", "rug"],
    )


@write_tool(
    facts=record,
    replaces=lambda a, f: {"address": f.address, "limit": f.limit, "on": f.on, "items": f.items},
)
def move(context: Context, arguments: Move):
    """Moves."""
    return {}


class Loose(BaseModel):
    model_config = ConfigDict(extra="allow")
    status: str


def loose(context, arguments) -> Loose:
    return Loose(**{"status": "pending", "risk": "FRAUD-SUSPECT"})


@write_tool(facts=loose, public=("status",), summary=lambda a, f: f"Hold {a.order_id} ({f.risk})")
def hold(context: Context, arguments: Cancel):
    """Holds."""
    return {}


@write_tool(template="no/such/template.html")
def wrap(context: Context, arguments: Resend):
    """Wraps."""
    return {}
