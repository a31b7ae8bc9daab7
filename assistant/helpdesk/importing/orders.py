"""Putting orders together from a table's rows. An order may take a row for each item."""

from decimal import Decimal

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assistant.helpdesk.importing import cells, columns, lines, shops, statuses, values
from assistant.helpdesk.importing.batch import Batch, OrderRow, UnreadableError
from assistant.helpdesk.importing.cells import Found
from assistant.helpdesk.importing.layouts import Layout
from assistant.helpdesk.models.orders import ZERO
from project.core import money

# An empty cell in these says nothing, so it leaves what is stored.
NEVER_CLEARED = {"status", "internal_id", "payment_id", "currency"}
LONGEST_DETAIL = 500


class Orders:
    def __init__(self, source: str, layout: Layout, batch: Batch) -> None:
        self.source, self.layout, self.shop, self.batch = source, layout, layout.shop, batch
        self.kept = layout.named("kept")
        self.parts = [*layout.named("charge"), *layout.named("tax"), *layout.named("discount")]
        given = set(layout.positions) - NEVER_CLEARED
        if "packed_items" in given or len(layout.item_suffixes) > 1:
            given.add("item")
        if self.parts:
            given.add("total")
        if given & {"packed_refunds", "adjusted_total"}:
            given.add("shop_refunded")
        self.given = frozenset(given)
        self.rows: dict[str, OrderRow] = {}
        self.last: OrderRow | None = None
        self.line_ids: set[tuple[str, str]] = set()
        self.repeats = 0

    def add(self, found: Found, line: int) -> None:
        items = lines.take(found, self.layout.item_suffixes)
        line_id = found.pop("line_id", "")
        details = {n.removeprefix("kept:"): found.pop(n, "")[:LONGEST_DETAIL] for n in self.kept}
        if self.parts and self.parts[0] not in found and any(each.quantity for each in items):
            raise UnreadableError(cells.blank(self.layout.columns[self.parts[0]]))
        part = self._part_of_total(found) if self.parts else None
        self._interpret(found)
        row = self.last = self._row(found, line)
        if line_id:
            if (row.external_id, line_id) in self.line_ids:
                return
            self.line_ids.add((row.external_id, line_id))
        elif items and items[0] in row.lines:
            self.repeats += 1
        if part is not None:
            row.total = (row.total or ZERO) + part
        if details:
            row.details = {h: _both((row.details or {}).get(h, ""), v) for h, v in details.items()}
        if len(row.lines) + len(items) > columns.MAX_ITEMS:
            self.batch.fault(row, _("%(id)s has too many items."))
        else:
            row.lines += items

    def finish(self) -> None:
        only_items = self.layout.holds == shops.ITEMS
        into = self.batch.items if only_items else self.batch.orders
        anonymous = 0
        for number, row in self.rows.items():
            if not (only_items or row.names_customer):
                anonymous += 1
            elif other := into.get(number):
                self.batch.repeated(row, other)
            else:
                into[number] = row
                if not only_items:
                    self._complete(row)
        note = ngettext(
            "%(file)s: %(count)s order has no customer, and is left out.",
            "%(file)s: %(count)s orders have no customer, and are left out.",
            anonymous,
        )
        self.batch.count(note, anonymous, file=self.source)
        note = ngettext(
            "%(file)s: %(count)s row repeats an item of its order, and is a line of its own.",
            "%(file)s: %(count)s rows repeat an item of their order, and are lines of their own.",
            self.repeats,
        )
        self.batch.count(note, self.repeats, file=self.source)
        if not only_items:
            self._note_bare_amounts()
            self._note_unconfirmed()

    def _note_bare_amounts(self) -> None:
        """Only a file of the team's own, with no other currency, is surely in the site's."""
        ours, named = money.site_currency(), [row.currencies for row in self.rows.values()]
        if self.shop.name or any(each and ours not in each for each in named):
            note = ngettext(
                "%(file)s: %(count)s order names no currency. If it is new, it is in %(ours)s.",
                "%(file)s: %(count)s orders name no currency. The new ones are in %(ours)s.",
                bare := named.count(frozenset()),
            )
            self.batch.count(note, bare, file=self.source, ours=ours)

    def _note_unconfirmed(self) -> None:
        note = ngettext(
            "%(file)s: %(count)s order may not have been paid, so it cannot be refunded. If it"
            " was, give it a Paid date, or the Payment status “paid”.",
            "%(file)s: %(count)s orders may not have been paid, so they cannot be refunded. Give"
            " those that were a Paid date, or the Payment status “paid”.",
            count := sum(row.status.endswith(statuses.UNCONFIRMED) for row in self.rows.values()),
        )
        self.batch.count(note, count, file=self.source)

    def _interpret(self, found: Found) -> None:
        """Turn what only this table has into an order's own fields."""
        cells.join_name(found)
        if other_email := found.pop("other_email", ""):
            found.setdefault("customer_email", other_email)
        if found.get("internal_id"):
            found.setdefault("external_id", found["internal_id"])
        if "shop_refunded" in found:
            found["shop_refunded"] = abs(found["shop_refunded"])
        if packed := found.pop("packed_refunds", ""):
            found.setdefault("shop_refunded", lines.refunded(packed))
        if (left := found.pop("adjusted_total", ZERO)) and "total" in found:
            found.setdefault("shop_refunded", max(found["total"] - left, ZERO))

    def _part_of_total(self, found: Found) -> Decimal:
        adds_taxes = bool(self.shop.adds_taxes_in & found.get("currencies", frozenset()))
        signs = {"charge": 1, "tax": adds_taxes, "discount": -1}
        return sum((signs[n.partition(":")[0]] * abs(found.pop(n, ZERO)) for n in self.parts), ZERO)

    def _row(self, found: Found, line: int) -> OrderRow:
        number = found.get("external_id")
        if number is None:
            # Some shops give an order's later rows nothing but their item.
            if self.shop.name and self.last and found.keys() <= {"currencies"}:
                return self.last
            raise UnreadableError(cells.blank(self._column("external_id")))
        if number not in self.rows:
            self.rows[number] = OrderRow(
                source=self.source, line=line, given=self.given, shop=self.shop.name, **found
            )
        else:
            self._merge(self.rows[number], found, line)
        return self.rows[number]

    def _merge(self, row: OrderRow, found: Found, line: int) -> None:
        """An order's rows repeat each of its values, or leave it out."""
        for name, value in found.items():
            known = getattr(row, name)
            if known in (None, "", frozenset()):
                setattr(row, name, value)
            elif name == "currencies" and known & value:
                row.currencies &= value
            # A shop may send an order in several parcels, of which the first is kept.
            elif value not in (known, None, "") and not (
                self.shop.name and name in columns.SHIPPING
            ):
                title = self._column("currency" if name == "currencies" else name).title
                problem = _("%(id)s is also in %(place)s, with another value for:")
                text = problem % {"id": row.external_id, "place": row.place}
                self.batch.complain(self.source, f"{text} {title}.", line=line, kind=problem + name)
                return

    def _complete(self, row: OrderRow) -> None:
        needed: Found = {"placed_on": row.placed_on, "total": row.total}
        # Most shops leave it empty for an order that is merely open.
        if "status" in self.layout.positions and (self.shop.paid_statuses or not self.shop.name):
            needed["status"] = row.status or row.payment_status or None
        statuses.settle(row, self.shop)
        for name, value in needed.items():
            if value is None:
                self.batch.complain(self.source, cells.blank(self._column(name)), line=row.line)
        if self.parts and not 0 <= (row.total or 0) <= values.LARGEST:
            self.batch.fault(row, _("the amounts of %(id)s add up to less than 0, or too much."))

    def _column(self, name: str) -> columns.Column:
        return self.layout.columns.get(name, columns.ORDERS[name])


def join_items(batch: Batch) -> None:
    """Give items that came in a file of their own to their orders, whichever file came first."""
    for number, items in batch.items.items():
        row = batch.orders.setdefault(number, items)
        if row.shop not in ("", items.shop):
            batch.repeated(items, row)
        row.lines, row.given = items.lines, row.given | {"item"}


def _both(known: str, value: str) -> str:
    is_new = value and value not in known.split("; ")
    return f"{known}; {value}".removeprefix("; ")[:LONGEST_DETAIL] if is_new else known
