"""Comparing a batch with what is stored and, unless it is a preview, writing the difference."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeVar

from django.utils.translation import gettext as _

from assistant.helpdesk.importing.batch import Batch, InvoiceRow, OrderRow, Row
from assistant.helpdesk.models import Article, Invoice, Order, OrderLine
from assistant.helpdesk.moves import Moves
from project.accounts import customers
from project.accounts.customers import Customer
from project.core.database import insert_rows

CHUNK = 500
ORDER_FIELDS = (
    *("status", "placed_on", "total"),
    *("carrier", "tracking_number", "tracking_url", "expected_on"),
)
INVOICE_FIELDS = ("status", "issued_on", "due_on", "total", "url")

AnyRow = TypeVar("AnyRow", bound=Row)
Values = dict[str, Any]


@dataclass
class Tally:
    added: int = 0
    changed: int = 0
    unchanged: int = 0

    def count(self, *, exists: bool, differs: bool) -> None:
        self.added += not exists
        self.changed += exists and differs
        self.unchanged += exists and not differs


@dataclass
class Outcome:
    orders: Tally = field(default_factory=Tally)
    invoices: Tally = field(default_factory=Tally)
    articles: Tally = field(default_factory=Tally)
    # Orders that pass to another customer, who can then see and refund them.
    moved: int = 0
    # Customers who get another address, and so another person who can sign in as them.
    readdressed: int = 0


class Saver:
    """With `writes`, it needs a transaction: a problem found late must undo the rest."""

    def __init__(self, batch: Batch, *, writes: bool) -> None:
        self.batch, self.writes = batch, writes
        self.outcome, self.moves = Outcome(), Moves()

    def run(self) -> Outcome:
        named = [_customer(row) for row in self.batch.orders.values() if _names_customer(row)]
        readdressed = customers.find_readdressed(named)
        self.outcome.readdressed = len(readdressed)
        tenants = (customers.ensure_tenants if self.writes else customers.find_tenants)(named)
        for orders in self._chunks(self.batch.orders):
            self._orders(orders, tenants, readdressed)
        for invoices in self._chunks(self.batch.invoices):
            self._invoices(invoices)
        self._articles()
        self.batch.refuse_if_faulty()
        if self.writes:
            self.moves.announce()
        return self.outcome

    def _chunks(self, rows: dict[str, AnyRow]) -> Iterator[dict[str, AnyRow]]:
        # In one order for everyone, so that two imports cannot deadlock.
        keys = sorted(rows)
        for start in range(0, len(keys), CHUNK):
            self.batch.progress(_("Saving") if self.writes else _("Comparing"), start, len(keys))
            yield {key: rows[key] for key in keys[start : start + CHUNK]}

    def _orders(
        self,
        rows: dict[str, OrderRow],
        tenants: dict[customers.Key, int],
        readdressed: set[Customer],
    ) -> None:
        fields = (*ORDER_FIELDS, "tenant_id")
        stored = self._stored(Order, rows, fields)
        stored_lines = _lines([values["id"] for values in stored.values()])
        changed, relined = [], list[str]()
        for key, row in rows.items():
            before = stored.get(key, {})
            after = before | row.values(ORDER_FIELDS)
            if customer := _customer(row) if _names_customer(row) else None:
                after["tenant_id"] = tenants.get(customer.key)
            has_new_lines = "item" in row.given and row.lines != stored_lines[before.get("id")]
            differs = after != before or has_new_lines or customer in readdressed
            self.outcome.orders.count(exists=bool(before), differs=differs)
            if before and customer and after["tenant_id"] != before["tenant_id"]:
                self.outcome.moved += 1
                self.moves.add(key, before["tenant_id"], after["tenant_id"], customer.email)
            if differs and self.writes:
                changed.append(after | {"external_id": key})
                relined += [key] if has_new_lines else []
        _upsert(Order, changed, fields)
        ids = dict(Order.objects.filter(external_id__in=relined).values_list("external_id", "pk"))
        OrderLine.objects.filter(order__in=[ids[key] for key in relined if key in stored]).delete()
        lines = (
            {"order_id": ids[key], "item": item, "quantity": quantity}
            for key in relined
            for item, quantity in rows[key].lines
        )
        insert_rows(OrderLine, lines)

    def _invoices(self, rows: dict[str, InvoiceRow]) -> None:
        fields = (*INVOICE_FIELDS, "order_id")
        stored = self._stored(Invoice, rows, fields)
        orders = Order.objects.filter(external_id__in=[row.order_id for row in rows.values()])
        order_ids = dict(orders.values_list("external_id", "pk"))
        changed = []
        for key, row in rows.items():
            if row.order_id not in order_ids and row.order_id not in self.batch.orders:
                problem = _("there is no order %(id)s. Import the orders first.")
                self.batch.complain(row.place, problem % {"id": row.order_id})
                continue
            before = stored.get(key, {})
            after = before | row.values(INVOICE_FIELDS) | {"order_id": order_ids.get(row.order_id)}
            self.outcome.invoices.count(exists=bool(before), differs=after != before)
            if after != before and self.writes:
                changed.append(after | {"external_id": key})
        _upsert(Invoice, changed, fields)

    def _articles(self) -> None:
        for slug, text in sorted(self.batch.articles.items()):
            after = {"title": text.title, "body": text.body}
            before = Article.objects.filter(slug=slug).values(*after).first()
            self.outcome.articles.count(exists=bool(before), differs=after != before)
            if after != before and self.writes:
                Article.objects.update_or_create(slug=slug, defaults=after)

    def _stored(
        self, model: type[Order | Invoice], rows: dict[str, AnyRow], fields: tuple[str, ...]
    ) -> dict[str, Values]:
        found = model.objects.filter(external_id__in=list(rows)).order_by("external_id")
        if self.writes:
            found = found.select_for_update(no_key=True)
        return {
            values["external_id"]: values for values in found.values("id", "external_id", *fields)
        }


def _names_customer(row: OrderRow) -> bool:
    return bool(row.customer_id or row.customer_email)


def _customer(row: OrderRow) -> Customer:
    return Customer(
        row.customer_id, row.customer_email, row.customer_name, row.placed_on or date.min
    )


def _lines(order_ids: list[int]) -> dict[int | None, list[tuple[str, int]]]:
    lines: dict[int | None, list[tuple[str, int]]] = defaultdict(list)
    stored = OrderLine.objects.filter(order__in=order_ids)
    for order_id, item, quantity in stored.values_list("order", "item", "quantity"):
        lines[order_id].append((item, quantity))
    return lines


def _upsert(model: type[Order | Invoice], rows: list[Values], fields: tuple[str, ...]) -> None:
    changes = ", ".join(f"{name} = excluded.{name}" for name in fields)
    insert_rows(model, rows, on_conflict=f"(external_id) DO UPDATE SET {changes}")
