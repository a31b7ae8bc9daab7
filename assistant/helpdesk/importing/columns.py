"""The columns of each kind of table, and the headings that they go by in any file."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from assistant.helpdesk import ids
from assistant.helpdesk.importing import values
from assistant.helpdesk.importing.batch import UnreadableError
from assistant.helpdesk.importing.values import Cell
from project.accounts.customers import own_id
from project.core import money

# Where a heading says the currency: "Total (EUR)".
UNIT = re.compile(r"[(\[]([A-Z]{3}|[$€£¥₹])[)\]]$")
# These are read by the conventions of their file.
DATE, AMOUNT, SIGNED_AMOUNT = "date", "amount", "signed amount"
AMOUNTS = (AMOUNT, SIGNED_AMOUNT)
MAX_ITEMS = 500
LONG = 100_000


@dataclass(frozen=True)
class Column:
    title: str
    # Separated by commas, the most telling first: it wins where a table has several.
    headings: str = ""
    read: Callable[[str], Any] = str
    max_length: int = 100
    kind: str = ""
    is_required: bool = False


def column(headings: str, *args: Any, **options: Any) -> Column:
    return Column(headings.partition(",")[0], headings, *args, **options)


def simplified(heading: Cell) -> str:
    return re.sub(r"[\W_]", "", UNIT.sub("", str(heading)).casefold())


@lru_cache
def spellings(headings: str) -> list[str]:
    return [simplified(heading) for heading in headings.split(",") if heading]


def unit(heading: str) -> str:
    """The currency that an amount's heading names, as in "Total (EUR)", "Betrag €" or "sum_eur"."""
    if bracketed := UNIT.search(heading):
        return bracketed[1]
    # In lower case, a rare code is more likely a word: "all", "top".
    usual = " ".join([*values.SYMBOLS.values(), "CHF"]).lower().split()
    words = re.findall(r"[A-Z]*\$|[€£¥₩₹円]|[^\W\d_]+", heading)
    units = (w for w in words if w in values.SYMBOLS or w in money.DECIMALS or w.lower() in usual)
    return next(units, "")


def record_id(text: str) -> str:
    if not 0 < len(tidied := ids.tidy(values.identifier(text))) <= ids.MAX_LENGTH:
        raise UnreadableError(_("is not an id."))
    return tidied


def internal_id(text: str) -> str:
    """A spreadsheet rounds a long one, but the order's number is enough."""
    return "" if "E+" in text.upper() else record_id(text)


def customer_id(text: str) -> str:
    return own_id(values.identifier(text))


def status(text: str) -> str:
    return sys.intern(text.lower())


# The number that the customer sees comes before the shop's own id.
ORDER_ID = "Order number, Order no, Order ID, Order, Order reference"
CURRENCY = column("Currency, Order currency, Currency code")
CUSTOMER = {
    "customer_id": column("Customer ID, Customer number, Customer no", customer_id, 200),
    "customer_email": column(
        "Customer email, Customer email address, Email, Email address, Billing email, Buyer email",
        values.email,
        254,
    ),
    "customer_name": column("Customer name, Customer, Full name, Buyer name", max_length=200),
    "first_name": column("First name, Billing first name"),
    "last_name": column("Last name, Billing last name"),
}
CUSTOMERS = CUSTOMER | {
    "customer_id": column(f"{CUSTOMER['customer_id'].headings}, User ID, ID", customer_id, 200),
    "customer_name": column(f"{CUSTOMER['customer_name'].headings}, Name", max_length=200),
}
LINE = {
    "item": column("Item, Item name, Product, Product name", max_length=LONG),
    "variant": column("Variant, Variations, Variation", max_length=LONG),
    "quantity": column("Quantity, Qty", values.quantity),
    "price": column("Unit price, Item price, Price", kind=SIGNED_AMOUNT),
    "line_total": column("Line total, Item total", kind=SIGNED_AMOUNT),
    "sku": column("SKU, Item SKU, Product SKU, Variant SKU", lambda text: text[:100], LONG),
}
ORDERS = {
    "currency": CURRENCY,
    "external_id": Column("Order ID", f"{ORDER_ID}, External ID, ID", record_id, is_required=True),
    "internal_id": column("Internal ID, Order ID", internal_id),
    **CUSTOMER,
    "status": column("Status, Order status", status, 60, is_required=True),
    "payment_status": column("Payment status, Financial status", status, 60),
    "paid_date": column("Paid date, Date paid, Paid at, Paid on", values.paid_date),
    "is_cancelled": column("Cancelled at, Canceled at, Cancelled on", values.is_yes),
    "placed_on": column(
        "Order date, Placed on, Placed, Date, Created at, Sale date, Purchase date",
        kind=DATE,
        is_required=True,
    ),
    "total": column(
        "Total, Order total, Grand total, Total amount, Amount", kind=AMOUNT, is_required=True
    ),
    "shop_refunded": column(
        "Refunded amount, Amount refunded, Total refunded, Refunded total, Refund total, Refunded",
        kind=SIGNED_AMOUNT,
    ),
    "payment_id": column(
        "Payment ID, Stripe payment ID, Payment intent ID, Payment intent, Charge ID",
        values.payment_id,
        LONG,
    ),
    "carrier": column("Carrier, Courier", sys.intern),
    "tracking_number": column("Tracking number, Tracking no, Tracking code", values.identifier),
    "tracking_url": column("Tracking link, Tracking URL", values.link, 500),
    "expected_on": column(
        "Expected delivery, Expected on, Expected, Estimated delivery", kind=DATE
    ),
    **LINE,
}
INVOICES = {
    "currency": CURRENCY,
    "external_id": column(
        "Invoice ID, Invoice number, Invoice no, Invoice", record_id, is_required=True
    ),
    "order_id": Column("Order ID", ORDER_ID, record_id, is_required=True),
    "status": Column(
        "Status", "Invoice status, Payment status, Status", status, 60, is_required=True
    ),
    "issued_on": column(
        "Invoice date, Issued on, Issued, Issue date, Date", kind=DATE, is_required=True
    ),
    "due_on": column("Due date, Due on, Due", kind=DATE),
    "total": Column(
        "Total", "Invoice total, Total, Total amount, Amount", kind=AMOUNT, is_required=True
    ),
    "url": column("Invoice link, Invoice URL, Link, URL", values.link, 500),
}
# These have no headings of their own: only a shop's export has them.
OF_SHOPS = {
    # For a row whose usual one is empty.
    "other_email": Column("Customer email", "", values.email, 254),
    # It is 0 until something has been refunded.
    "adjusted_total": Column("Refunded amount", kind=AMOUNT),
    "is_shipped": Column("Status", read=values.is_dated),
    "packed_refunds": Column("Refunded amount", max_length=LONG),
    "packed_items": Column("Item", max_length=LONG),
    # It tells a row that was repeated from a second item of the same kind.
    "line_id": Column("Item", read=internal_id),
}
SHIPPING = {"carrier", "tracking_number", "tracking_url", "expected_on"}
