"""Comparing a batch with what is stored and, unless it is a preview, writing the difference."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, TypeVar

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assistant.helpdesk.importing import article_saving, identity, statuses
from assistant.helpdesk.importing.article_saving import Changes
from assistant.helpdesk.importing.batch import (
    Batch,
    InvoiceRow,
    Line,
    OrderRow,
    Row,
    Tally,
    UnreadableError,
)
from assistant.helpdesk.importing.identity import CHUNK
from assistant.helpdesk.models import FormerNumber, Invoice, Order, OrderLine, Refund
from assistant.helpdesk.models.orders import MOST_DECIMALS
from assistant.helpdesk.moves import Moves
from project.accounts import customers
from project.accounts.customers import Customer
from project.accounts.models import Tenant
from project.core import money
from project.core.addresses import in_ascii, spellings
from project.core.database import insert_rows

ORDER_FIELDS = (
    *("status", "placed_on", "total", "currency", "shop_refunded", "payment_id"),
    *("carrier", "tracking_number", "tracking_url", "expected_on", "shop", "internal_id"),
)
# For an order whose file gives it no status.
NEW_STATUS = "ordered"
INVOICE_FIELDS = ("status", "issued_on", "due_on", "total", "url")

AnyRow = TypeVar("AnyRow", bound=Row)
Values = dict[str, Any]


@dataclass
class Outcome:
    orders: Tally = field(default_factory=Tally)
    invoices: Tally = field(default_factory=Tally)
    customers: Tally = field(default_factory=Tally)
    articles: Tally = field(default_factory=Tally)
    article_changes: Changes = field(default_factory=Changes)
    # Orders that were stored under another number.
    renamed: int = 0
    # Orders that pass to another customer, who can then see and refund them.
    moved: int = 0
    # Customers who get another address, and so another person who can sign in as them.
    readdressed: int = 0


class Saver:
    """With `writes`, it needs a transaction: a problem found late must undo the rest."""

    def __init__(self, batch: Batch, *, writes: bool) -> None:
        self.batch, self.writes = batch, writes
        self.outcome, self.moves = Outcome(), Moves()
        # Orders whose refunds were approved in a currency that they no longer have.
        self.mixed = 0

    def run(self) -> Outcome:
        renamed = identity.identify(self.batch)
        self.batch.refuse_if_faulty()
        self.outcome.renamed = len(renamed)
        self._respell_addresses()
        named = {key: c for key, row in self.batch.orders.items() if (c := _customer(row))}
        everyone = [*named.values(), *self.batch.customers.values()]
        readdressed = customers.find_readdressed(everyone)
        self.outcome.readdressed = len(readdressed)
        self._customers(readdressed)
        tenants = (customers.ensure_tenants if self.writes else customers.find_tenants)(everyone)
        if self.writes:
            identity.rename(renamed)
        for orders in self._chunks(self.batch.orders):
            self._orders(orders, named, tenants, readdressed)
        note = ngettext(
            "%(count)s order changes currency, but has refunds in the former one. Check them:"
            " each counts against the order as if it were in the new one.",
            "%(count)s orders change currency, but have refunds in the former one. Check them:"
            " each counts against its order as if it were in the new one.",
            self.mixed,
        )
        self.batch.count(note, self.mixed)
        for invoices in self._chunks(self.batch.invoices):
            self._invoices(invoices)
        changes = article_saving.save(self.batch, self.outcome.articles, writes=self.writes)
        self.outcome.article_changes = changes
        self.batch.refuse_if_faulty()
        if self.batch.is_empty and not changes.retired:
            raise self.batch.nothing_found()
        if self.writes:
            self.moves.announce()
        return self.outcome

    def _chunks(self, rows: dict[str, AnyRow]) -> Iterator[dict[str, AnyRow]]:
        # In one order for everyone, so that two imports cannot deadlock.
        keys = sorted(rows)
        for start in range(0, len(keys), CHUNK):
            self.batch.progress(_("Saving") if self.writes else _("Comparing"), start, len(keys))
            yield {key: rows[key] for key in keys[start : start + CHUNK]}

    def _respell_addresses(self) -> None:
        """An international domain keeps the spelling that is stored, or else the first one met."""
        orders, listed = self.batch.orders.values(), self.batch.customers
        given = [*(row.customer_email for row in orders), *(c.email for c in listed.values())]
        foreign = list(dict.fromkeys(a for a in given if not a.isascii() or "xn--" in a))
        stored: list[str] = []
        for start in range(0, len(foreign), CHUNK):
            both = [s for address in foreign[start : start + CHUNK] for s in spellings(address)]
            stored += Tenant.objects.filter(email__in=both).values_list("email", flat=True)
        first = {in_ascii(address): address for address in reversed(stored + foreign)}
        spelling = {a: first[in_ascii(a)] for a in set(foreign).difference(stored)}
        for row in orders:
            row.customer_email = spelling.get(row.customer_email, row.customer_email)
        for key, customer in listed.items():
            listed[key] = replace(customer, email=spelling.get(customer.email, customer.email))

    def _customers(self, readdressed: set[Customer]) -> None:
        listed = list(self.batch.customers.values())
        known = customers.find_tenants(listed)
        tenants = Tenant.objects.only("name").in_bulk(known.values())
        renamed = []
        for customer in listed:
            tenant = tenants.get(known.get(customer.key))
            differs = customer in readdressed
            if tenant and customer.name[:200] not in ("", tenant.name):
                tenant.name, differs = customer.name[:200], True
                renamed.append(tenant)
            self.outcome.customers.count(exists=bool(tenant), differs=differs)
        if self.writes:
            Tenant.objects.bulk_update(renamed, ["name"], batch_size=CHUNK)

    def _orders(
        self,
        rows: dict[str, OrderRow],
        named: dict[str, Customer],
        tenants: dict[customers.Key, int],
        readdressed: set[Customer],
    ) -> None:
        fields = (*ORDER_FIELDS, "details", "tenant_id")
        # A preview has renamed nothing.
        numbers = {key: key if self.writes else row.stored_as for key, row in rows.items()}
        stored = self._stored(Order, list(numbers.values()), fields)
        stored_lines = _lines([number for number in numbers.values() if number in stored])
        changed, relined, converted = [], list[str](), []
        for key, row in rows.items():
            before = stored.get(numbers[key], {})
            if not self._settle_currency(row, before.get("currency", "")):
                continue
            statuses.keep_owing(row, before.get("status", ""))
            after = (before or {"status": NEW_STATUS}) | row.values(ORDER_FIELDS)
            row.status = after["status"]
            if row.details:
                details = (before.get("details") or {}) | row.details
                after["details"] = {name: text for name, text in details.items() if text} or None
            if customer := named.get(key):
                after["tenant_id"] = tenants.get(customer.key)
            has_new_lines = "item" in row.given and row.lines != stored_lines[before.get("id")]
            differs = after != before or has_new_lines or customer in readdressed
            self.outcome.orders.count(exists=bool(before), differs=differs or key != row.stored_as)
            if before and customer and after["tenant_id"] != before["tenant_id"]:
                self.outcome.moved += 1
                self.moves.add(key, before["tenant_id"], after["tenant_id"], customer.email)
            if before and after["currency"] != before["currency"]:
                converted.append(before["id"])
            if differs and self.writes:
                changed.append(after | {"external_id": key})
                relined += [key] if has_new_lines else []
        self.mixed += Refund.objects.filter(order__in=converted).values("order").distinct().count()
        _upsert(Order, changed, fields)
        ids = dict(Order.objects.filter(external_id__in=relined).values_list("external_id", "pk"))
        OrderLine.objects.filter(order__in=[ids[key] for key in relined if key in stored]).delete()
        lines = (
            {"order_id": ids[key], **line._asdict()} for key in relined for line in rows[key].lines
        )
        insert_rows(OrderLine, lines)

    def _settle_currency(self, row: Row, stored: str) -> bool:
        try:
            settle_currency(row, stored)
        except UnreadableError as error:
            self.batch.fault(row, str(error))
            return False
        return True

    def _invoices(self, rows: dict[str, InvoiceRow]) -> None:
        fields = (*INVOICE_FIELDS, "order_id")
        stored = self._stored(Invoice, list(rows), fields)
        numbers = [row.order_id for row in rows.values()]
        orders = Order.objects.filter(external_id__in=numbers)
        current = {n: (pk, c) for n, pk, c in orders.values_list("external_id", "pk", "currency")}
        renamed = FormerNumber.objects.filter(number__in=numbers)
        former = {
            n: (pk, c) for n, pk, c in renamed.values_list("number", "order", "order__currency")
        }
        changed = []
        for key, row in rows.items():
            before = stored.get(key, {})
            order, old = current.get(row.order_id), former.get(row.order_id)
            # It stays with its order, even if another has since taken that one's number.
            if old and (not order or old[0] == before.get("order_id")):
                order = old
            elif pending := self.batch.orders.get(row.order_id):
                order = order[0] if order else 0, pending.currency
            if not order:
                problem = _("there is no order %(order)s. Import the orders first.")
                self.batch.fault(row, problem, order=row.order_id)
            elif row.currencies and order[1] not in row.currencies:
                problem = _("%(id)s is not in %(currency)s, as its order is.")
                self.batch.fault(row, problem, currency=order[1])
            elif self._settle_currency(row, order[1]):
                after = before | row.values(INVOICE_FIELDS) | {"order_id": order[0]}
                self.outcome.invoices.count(exists=bool(before), differs=after != before)
                if after != before and self.writes:
                    changed.append(after | {"external_id": key})
        _upsert(Invoice, changed, fields)

    def _stored(
        self, model: type[Order | Invoice], numbers: list[str], fields: tuple[str, ...]
    ) -> dict[str, Values]:
        found = model.objects.filter(external_id__in=numbers).order_by("external_id")
        if self.writes:
            found = found.select_for_update(no_key=True)
        return {
            values["external_id"]: values for values in found.values("id", "external_id", *fields)
        }


def settle_currency(row: Row, stored: str) -> None:
    """A bare amount or a symbol such as $ is in the record's own currency, or else the site's."""
    row.currency = stored or money.site_currency()
    if row.currencies and row.currency not in row.currencies:
        possible = row.currencies & {money.site_currency()} or row.currencies
        row.currency = min(possible) if len(possible) == 1 else ""
    if not row.currency:
        raise UnreadableError(_("its symbol could be several currencies. Add a Currency column."))
    decimals = min(money.decimals(row.currency), MOST_DECIMALS)
    for amount in (row.total, getattr(row, "shop_refunded", None)):
        if amount and amount != round(amount, decimals):
            problem = _("an amount in %(currency)s has at most %(most)s decimals.")
            raise UnreadableError(problem % {"currency": row.currency, "most": decimals})
    if isinstance(row, OrderRow) and any(line.price for line in row.lines):
        # A shop works a unit's price out, so it may have any number of decimals.
        row.lines = [
            line._replace(price=money.rounded(line.price, row.currency)) if line.price else line
            for line in row.lines
        ]


def _customer(row: OrderRow) -> Customer | None:
    if row.keeps_customer or not row.names_customer:
        return None
    return Customer(
        row.customer_id, row.customer_email, row.customer_name, row.placed_on or date.min
    )


def _lines(numbers: list[str]) -> dict[int | None, list[Line]]:
    lines: dict[int | None, list[Line]] = defaultdict(list)
    stored = OrderLine.objects.filter(order__external_id__in=numbers)
    for order_id, *line in stored.values_list("order", *Line._fields):
        lines[order_id].append(Line._make(line))
    return lines


def _upsert(model: type[Order | Invoice], rows: list[Values], fields: tuple[str, ...]) -> None:
    changes = ", ".join(f"{name} = excluded.{name}" for name in fields)
    insert_rows(model, rows, on_conflict=f"(external_id) DO UPDATE SET {changes}")
