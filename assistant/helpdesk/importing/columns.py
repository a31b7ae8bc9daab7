"""The columns of an orders table and an invoices table, and the headings that they go by."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from assistant.helpdesk import ids
from assistant.helpdesk.importing import values
from assistant.helpdesk.importing.batch import InvoiceRow, OrderRow, UnreadableError
from assistant.helpdesk.importing.values import Cell
from project.accounts.customers import own_id


@dataclass(frozen=True)
class Column:
    # Separated by commas, the most telling first: it wins where a table has several.
    headings: str
    # Dates and amounts are read by the conventions of their file instead.
    read: Callable[[str], Any] = str
    max_length: int = 100
    is_required: bool = False

    @property
    def title(self) -> str:
        return self.headings.partition(",")[0]

    def find(self, headings: Sequence[str]) -> int | None:
        for heading in map(simplified, self.headings.split(",")):
            if headings.count(heading) > 1:
                raise UnreadableError(_("two columns are headed “%(name)s”.") % {"name": heading})
            if heading in headings:
                return headings.index(heading)
        return None


@dataclass(frozen=True)
class Layout:
    """Where a table has each field."""

    row_type: type[OrderRow | InvoiceRow]
    columns: dict[str, Column]
    positions: dict[str, int]

    @property
    def missing(self) -> list[str]:
        absent = {name: c for name, c in self.columns.items() if name not in self.positions}
        titles = [column.title for column in absent.values() if column.is_required]
        if {"customer_id", "customer_email"} <= absent.keys():
            titles.append(_("Customer ID or Customer email"))
        return titles


def record_id(text: str) -> str:
    if not 0 < len(tidied := ids.tidy(values.identifier(text))) <= ids.MAX_LENGTH:
        raise UnreadableError(_("is not an id."))
    return tidied


def customer_id(text: str) -> str:
    return own_id(values.identifier(text))


def status(text: str) -> str:
    return sys.intern(text.lower())


ORDER_ID = "Order ID, Order number, Order no, Order, Order reference"
ORDERS = {
    "external_id": Column(f"{ORDER_ID}, External ID, ID", record_id, is_required=True),
    "customer_id": Column("Customer ID, Customer number, Customer no", customer_id, 200),
    "customer_email": Column(
        "Customer email, Customer email address, Email, Email address", values.email, 254
    ),
    "customer_name": Column("Customer name, Customer", max_length=200),
    "status": Column("Status, Order status", status, 60, is_required=True),
    "placed_on": Column("Order date, Placed on, Placed, Date, Created at", is_required=True),
    "total": Column("Total, Order total, Grand total, Total amount, Amount", is_required=True),
    "currency": Column("Currency", values.currency),
    "carrier": Column("Carrier, Courier", sys.intern),
    "tracking_number": Column("Tracking number, Tracking no, Tracking code", values.identifier),
    "tracking_url": Column("Tracking link, Tracking URL", values.link, 500),
    "expected_on": Column("Expected delivery, Expected on, Expected, Estimated delivery"),
    "item": Column("Item, Item name, Product, Product name", max_length=200),
    "quantity": Column("Quantity, Qty", values.quantity),
}
INVOICES = {
    "external_id": Column(
        "Invoice ID, Invoice number, Invoice no, Invoice", record_id, is_required=True
    ),
    "order_id": Column(ORDER_ID, record_id, is_required=True),
    "status": Column("Invoice status, Payment status, Status", status, 60, is_required=True),
    "issued_on": Column("Invoice date, Issued on, Issued, Issue date, Date", is_required=True),
    "due_on": Column("Due date, Due on, Due"),
    "total": Column("Invoice total, Total, Total amount, Amount", is_required=True),
    "currency": Column("Currency", values.currency),
    "url": Column("Invoice link, Invoice URL, Link, URL", values.link, 500),
}
MAX_ITEMS = 500
DATES = {"placed_on", "expected_on", "issued_on", "due_on"}
SHIPPING = {"carrier", "tracking_number", "tracking_url", "expected_on"}

# Where a heading says the currency: "Total (EUR)".
UNIT = re.compile(r"[(\[]([A-Z]{3}|[$€£¥₹])[)\]]$")


def simplified(heading: Cell) -> str:
    return re.sub(r"[\W_]", "", UNIT.sub("", str(heading)).casefold())


KNOWN = {
    simplified(heading)
    for column in [*ORDERS.values(), *INVOICES.values()]
    for heading in column.headings.split(",")
}


def recognised(cells: Iterable[Cell]) -> int:
    """How many of the cells are headings that we know."""
    return len(KNOWN.intersection(map(simplified, cells)))


def layout(header: Sequence[Cell]) -> Layout:
    """Tell orders from invoices, and find their columns."""
    headings = [simplified(cell) for cell in header]
    orders, invoices = _layout(OrderRow, ORDERS, headings), _layout(InvoiceRow, INVOICES, headings)
    is_invoices = "external_id" in invoices.positions
    if is_invoices and not orders.missing and SHIPPING & orders.positions.keys():
        if not invoices.missing:
            raise UnreadableError(_("these could be orders or invoices. Give each its own table."))
        is_invoices = False
    found = invoices if is_invoices else orders
    if found.missing:
        names = ", ".join(found.missing)
        raise UnreadableError(_("the header lacks these columns: %(names)s.") % {"names": names})
    if unit := UNIT.search(heading := str(header[found.positions["total"]])):
        try:
            values.currency(unit[1])
        except UnreadableError as error:
            raise UnreadableError(f"“{heading}” {error}") from None
    return found


def _layout(
    row_type: type[OrderRow | InvoiceRow], columns: dict[str, Column], headings: list[str]
) -> Layout:
    found = {name: column.find(headings) for name, column in columns.items()}
    return Layout(row_type, columns, {name: at for name, at in found.items() if at is not None})
