from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from ninja import Field, Router, Schema
from pydantic import BaseModel, ConfigDict, StringConstraints

from assistant.helpdesk.actions import imports
from assistant.helpdesk.importing.batch import Line
from assistant.helpdesk.importing.columns import MAX_ITEMS
from assistant.helpdesk.importing.values import LARGEST, Cell
from assistant.tools.tool import Json
from project.accounts.bearer import BearerToken
from project.accounts.models import Scope
from project.accounts.request_types import SignedInRequest

router = Router(tags=["Help desk"])


class Body(BaseModel):
    # A misspelt field would otherwise leave an order as it was, and say nothing.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)


class Item(Body):
    item: Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
    quantity: int = Field(1, ge=0, lt=10**9)
    price: Decimal | None = Field(None, ge=-LARGEST, le=LARGEST)
    sku: Annotated[str, StringConstraints(max_length=100, pattern=r"^[^\x00]*$")] = ""


class OrderIn(Body):
    """A new order needs a customer, `status`, `placed_on` and `total`.

    A field that is left out stays as it is, and null clears it.
    """

    customer_id: str | None = None
    customer_email: str | None = None
    customer_name: str | None = None
    status: str | None = None
    placed_on: date | None = None
    total: Decimal | None = None
    currency: str | None = None
    shop_refunded: Decimal | None = Field(None, ge=0, description="By the shop's own figure.")
    payment_id: str | None = Field(None, description="Stripe's: `pi_…` or `ch_…`.")
    carrier: str | None = None
    tracking_number: str | None = None
    tracking_url: str | None = None
    expected_on: date | None = None
    items: list[Item] = Field([], max_length=MAX_ITEMS)


class OrderOut(Schema):
    order_id: str
    result: Literal["added", "changed", "unchanged"]


@router.put("/orders/{path:external_id}", response=OrderOut, auth=BearerToken(Scope.ORDERS))
def put_order(request: SignedInRequest, external_id: str, body: OrderIn) -> Json:
    """Add or update an order. It takes the permission to import; sending it twice is safe."""
    given: dict[str, Cell] = {"external_id": external_id}
    for name, value in body.model_dump(exclude_unset=True, exclude={"items"}).items():
        given[name] = value if isinstance(value, Decimal) else " ".join(str(value or "").split())
    items = [Line(**line.model_dump()) for line in body.items]
    has_items = "items" in body.model_fields_set
    return imports.put_order(given, items if has_items else None, actor=request.user)
