"""From a header to what its table holds, and where: by a person's choices, its shop, or ours."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import columns, shops, values
from assistant.helpdesk.importing.batch import ANY_HEADER, Currencies, Mappings, UnreadableError
from assistant.helpdesk.importing.columns import Column, simplified, spellings
from assistant.helpdesk.importing.shops import Shop
from assistant.helpdesk.importing.values import Cell
from assistant.tools.tool import Json
from project.core.text import canonical, sha256, storable

Header = dict[int, str]

COLUMNS = {
    shops.ORDERS: columns.ORDERS,
    shops.ITEMS: {
        name: columns.ORDERS[name] for name in ["currency", "external_id", *columns.LINE]
    },
    shops.INVOICES: columns.INVOICES,
    shops.CUSTOMERS: columns.CUSTOMERS,
}
EVERY = [*columns.ORDERS.values(), *columns.INVOICES.values()]
# What a person can say that a column is.
FIELDS = list(dict.fromkeys(column.title for column in EVERY))
KEEP, IGNORE = "keep", "ignore"
KNOWN = {
    heading
    for headings in [*(c.headings for c in EVERY), *(m for s in shops.SHOPS for m in s.marks)]
    for heading in spellings(headings)
}
FEWEST_KNOWN = 3
MOST_DESCRIBED = 200
MOST_KEPT = 20
KEPT, PART_OF_TOTAL = Column("", max_length=columns.LONG), Column("", kind=columns.SIGNED_AMOUNT)
# What else a list of customers has. With any other column it may be orders that we cannot read.
ABOUT_A_PERSON = re.compile(
    "phone|address|street|city|state|province|zip|post|country|company|note|tag|language"
    "|created|joined|registered|signup|since|marketing"
)


def recognised(cells: Iterable[Cell]) -> int:
    """How many of the cells are headings that we know, if they are enough for a header."""
    count = len(KNOWN.intersection(map(simplified, cells)))
    return count if count >= FEWEST_KNOWN else 0


def key(headings: Iterable[Cell]) -> str:
    """The same for a header in any order and case."""
    return sha256(canonical(sorted(str(cell).casefold() for cell in headings if cell != "")))


def field_named(name: str) -> str | None:
    """One of `FIELDS`, `KEEP` or `IGNORE`, from any of its spellings."""
    titles = {h: column.title for column in reversed(EVERY) for h in spellings(column.headings)}
    return (titles | {KEEP: KEEP, IGNORE: IGNORE}).get(simplified(name))


class Layout:
    """Each column that is read has a name: a field's, or one such as `item#2` or `kept:Notes`."""

    def __init__(self, header: Header, choices: dict[str, str], shop: Shop, holds: str) -> None:
        self.header, self.choices, self.shop, self.holds = header, choices, shop, holds
        self.positions: dict[str, int] = {}
        self.columns: dict[str, Column] = {}
        self.problems: list[str] = []
        # What ends the names of each item's columns, where a row may have several items.
        self.item_suffixes = [""]
        self.fields = COLUMNS[holds]
        # The columns that are still to be had, by simplified heading.
        self._free: dict[str, list[int]] = defaultdict(list)
        self._find_fields()
        if holds == shops.ORDERS:
            self._find_numbered_items()
            self._find_parts_of_total()
            self._find_kept()
        # The currency is read first, since it bears on the amounts.
        self.positions = dict(sorted(self.positions.items(), key=lambda p: p[0] != "currency"))

    @property
    def unused(self) -> Header:
        used = set(self.positions.values())
        return {at: heading for at, heading in self.header.items() if at not in used}

    @property
    def missing(self) -> list[str]:
        has = set(self.positions)
        if "internal_id" in has:
            has.add("external_id")
        if self.named("charge"):
            has.add("total")
        # An order can do without one, unless it may be in a column that nobody has looked at.
        is_all_seen = self.shop.name or self.choices or not self.unused
        # A paid date only adds to a status, and would replace the stored one.
        is_needed = self.shop.paid_statuses or ("paid_date" in has and "payment_status" not in has)
        if self.holds == shops.ORDERS and is_all_seen and not is_needed:
            has.add("status")
        titles = [c.title for name, c in self.fields.items() if c.is_required and name not in has]
        if "customer_id" in self.fields and not has & {"customer_id", "customer_email"}:
            titles.append(_("Customer ID or Customer email"))
        return titles

    def named(self, prefix: str) -> list[str]:
        return [name for name in self.positions if name.startswith(f"{prefix}:")]

    def currencies(self) -> Currencies:
        """As the amounts' headings give it."""
        found: Currencies = frozenset()
        for column in self.columns.values():
            if column.kind in columns.AMOUNTS and (unit := columns.unit(column.title)):
                try:
                    found = values.currencies(unit, found)
                except UnreadableError as error:
                    raise UnreadableError(f"“{column.title}” {error}") from None
        return found

    def described(self, source: str, examples: dict[int, Cell]) -> Json:
        """For the person who checks it, or maps it."""
        titles = {at: self.fields[n].title for n, at in self.positions.items() if n in self.fields}
        unused = self.unused
        shown = [
            {
                "heading": storable(heading),
                "example": Truncator(storable(str(examples.get(at, ""))[:200])).chars(40),
                "read_as": titles.get(at, ""),
            }
            for at, heading in self.header.items()
            if at in titles or at in unused or heading.casefold() in self.choices
        ]
        return {
            "key": key(self.header.values()),
            "source": source,
            "columns": shown[:MOST_DESCRIBED],
            "choices": self.choices,
            "needs_mapping": False,
        }

    def _find_fields(self) -> None:
        unmet = dict(self.choices)
        for at, heading in self.header.items():
            choice = unmet.pop(heading.casefold(), KEEP)
            # A payment status still says whether an order is paid when it serves as the status.
            if choice == KEEP or (choice == "Status" and field_named(heading) == "Payment status"):
                self._free[simplified(heading)].append(at)
            for name, column in self.fields.items():
                if choice == column.title and name in self.positions:
                    self.problems.append(
                        _("two columns are mapped to %(name)s.") % {"name": choice}
                    )
                elif choice == column.title:
                    self._take(name, column, at)
        for name, headings in self.shop.headings.items():
            self._claim(name, (columns.OF_SHOPS | self.fields)[name], headings, self._free)
        for name, column in self.fields.items():
            self._claim(name, column, column.headings, self._free)

    def _find_numbered_items(self) -> None:
        """Such as "Product Item 2 Name" and "Product Item 2 Quantity"."""
        if self.positions.keys() & {"item", "packed_items"}:
            return
        groups: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for heading, places in self._free.items():
            if match := re.fullmatch(r"(\D+)(\d{1,3})(\D*)", heading):
                groups[int(match[2])][match[1] + match[3]] = places
        wanted = columns.LINE | {"packed_items": columns.OF_SHOPS["packed_items"]}
        headings = {n: f"{self.shop.headings.get(n, '')},{c.headings}" for n, c in wanted.items()}
        of_an_item = spellings(f"{headings['item']},{headings['packed_items']}")
        for number, free in sorted(groups.items()):
            if free.keys() & of_an_item:
                self.item_suffixes.append(f"#{number}")
                for name, column in wanted.items():
                    self._claim(f"{name}#{number}", column, headings[name], free)

    def _find_parts_of_total(self) -> None:
        """These may read a column that a field reads too."""
        if "total" in self.positions:
            return
        shop = self.shop
        parts = {"charge": shop.charges, "tax": shop.taxes, "discount": shop.discounts}
        free = {
            simplified(heading): at
            for at, heading in self.header.items()
            if self.choices.get(heading.casefold(), KEEP) == KEEP
        }
        for part, headings in parts.items():
            for heading in spellings(headings):
                if heading in free:
                    self._take(f"{part}:{heading}", PART_OF_TOTAL, free[heading])

    def _find_kept(self) -> None:
        for at, heading in self.header.items():
            if self.choices.get(heading.casefold()) == KEEP:
                self._take(f"kept:{storable(heading)[:100]}", KEPT, at)
        if len(self.named("kept")) > MOST_KEPT:
            self.problems.append(_("at most %(most)s columns can be kept.") % {"most": MOST_KEPT})

    def _claim(self, name: str, column: Column, headings: str, free: dict[str, list[int]]) -> None:
        for heading in spellings(headings):
            if name not in self.positions and (places := free.pop(heading, None)):
                self._take(name, column, places[0])
                if len(places) > 1:
                    self.problems.append(
                        _("two columns are headed “%(name)s”.") % {"name": heading}
                    )

    def _take(self, name: str, column: Column, at: int) -> None:
        if self.shop.name and name in ("external_id", "internal_id"):
            read = column.read
            column = replace(column, read=lambda text: read(values.ungrouped(text)))
        self.positions[name] = at
        self.columns[name] = replace(column, title=self.header[at])


def layout(header: Header, mappings: Mappings) -> Layout:
    choices = _choices(header, mappings)
    headings = set(map(simplified, header.values()))
    for shop in shops.SHOPS:
        if any(headings.issuperset(spellings(mark)) for mark in shop.marks):
            return Layout(header, choices, shop, shop.holds)
    orders, invoices, customers = (
        Layout(header, choices, shops.NO_SHOP, holds)
        for holds in (shops.ORDERS, shops.INVOICES, shops.CUSTOMERS)
    )
    if "external_id" not in invoices.positions:
        return customers if _is_customers(customers, orders) else orders
    if orders.missing or not columns.SHIPPING & orders.positions.keys():
        return invoices
    if not invoices.missing:
        orders.problems.append(_("these could be orders or invoices. Give each its own table."))
    return orders


def _is_customers(customers: Layout, orders: Layout) -> bool:
    unused = customers.unused
    of_orders = [orders.positions.get(name) for name in ("external_id", "total", "item")]
    if customers.missing or any(at in unused for at in of_orders):
        return False
    if chosen := set(customers.choices.values()):
        return chosen <= {IGNORE, *(column.title for column in customers.fields.values())}
    return all(ABOUT_A_PERSON.search(simplified(heading)) for heading in unused.values())


def _choices(header: Header, mappings: Mappings) -> dict[str, str]:
    headings = {heading.casefold() for heading in header.values()}
    now = {h: choice for h, choice in mappings.get(ANY_HEADER, {}).items() if h in headings}
    moved = set(now.values()) - {KEEP, IGNORE}
    before = mappings.get(key(header.values()), {})
    return {heading: choice for heading, choice in before.items() if choice not in moved} | now
