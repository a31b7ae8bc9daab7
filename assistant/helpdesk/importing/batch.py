"""What has been read so far, and what is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assistant.tools.tool import Json
from project.accounts.customers import Customer
from project.core.errors import InvalidError

MAX_BYTES = 50 * 2**20
MAX_ROWS = 200_000
MAX_PROBLEMS = 50
SHOWN_ALIKE = 10
# Among `Mappings`, the choices for whichever table has their columns.
ANY_HEADER = ""

# By a header's key, what a person says that each of its columns is, by heading in lower case.
Mappings = dict[str, dict[str, str]]
# Those that an amount may be in: several for "$", and none where nothing says.
Currencies = frozenset[str]
# Called with what is being done, how much of it is done, and how much there is, if known.
Progress = Callable[[str, int, int | None], None]


def unseen(doing: str, done: int, total: int | None) -> None:
    """Progress that nobody watches."""


class UnreadableError(Exception):
    """A value, a row or a file cannot be read. The message says why, and how to mend it."""


class RefusedError(InvalidError):
    def __init__(self, problems: list[str], tables: list[Json] | None = None) -> None:
        super().__init__(" ".join(problems))
        self.problems, self.tables = problems, tables or []

    @property
    def needs_mapping(self) -> bool:
        return any(table["needs_mapping"] for table in self.tables)


class Line(NamedTuple):
    item: str
    quantity: int = 1
    price: Decimal | None = None
    sku: str = ""


@dataclass(slots=True, kw_only=True)
class Row:
    """One record. Slots keep 100,000 of them small."""

    source: str = ""
    line: int = 0
    # The fields that were supplied. The others keep what is stored, unless they have a value.
    given: frozenset[str]
    external_id: str = ""
    status: str = ""
    total: Decimal | None = None
    currencies: Currencies = frozenset()
    # The one that it is, once it has been compared with what is stored.
    currency: str = ""

    @property
    def place(self) -> str:
        return place(self.source, self.line)

    def values(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {n: value for n in names if (value := getattr(self, n)) or n in self.given}


@dataclass(slots=True, kw_only=True)
class OrderRow(Row):
    shop: str = ""
    internal_id: str = ""
    customer_id: str = ""
    customer_email: str = ""
    customer_name: str = ""
    placed_on: date | None = None
    carrier: str = ""
    tracking_number: str = ""
    tracking_url: str = ""
    expected_on: date | None = None
    shop_refunded: Decimal | None = None
    payment_id: str = ""
    details: dict[str, str] | None = None
    lines: list[Line] = field(default_factory=list)
    # The number that it has in the database, if it is there. `identity` sets these two.
    stored_as: str = ""
    keeps_customer: bool = False

    @property
    def names_customer(self) -> bool:
        return bool(self.customer_id or self.customer_email)


@dataclass(slots=True, kw_only=True)
class InvoiceRow(Row):
    order_id: str = ""
    issued_on: date | None = None
    due_on: date | None = None
    url: str = ""


@dataclass(frozen=True)
class ArticleText:
    source: str
    title: str
    body: str


@dataclass
class Problem:
    """The first of its kind, and where the others are."""

    text: str
    others: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        if not (count := len(self.others)):
            return self.text
        places = ", ".join(self.others[:SHOWN_ALIKE]) + "…" * (count > SHOWN_ALIKE)
        more = ngettext(
            "%(count)s more is like it: %(places)s", "%(count)s more are like it: %(places)s", count
        )
        return f"{self.text} " + more % {"count": intcomma(count), "places": places}


@dataclass
class Batch:
    # Settles dates such as 01/02/2025. Blank where each file must tell.
    date_order: str = ""
    progress: Progress = unseen
    mappings: Mappings = field(default_factory=dict)
    # Each header that was met, by its key, as `Layout.described` gives it.
    tables: dict[str, Json] = field(default_factory=dict)
    customers: dict[tuple[str, str], Customer] = field(default_factory=dict)
    # From files that hold only the items of orders.
    items: dict[str, OrderRow] = field(default_factory=dict)
    orders: dict[str, OrderRow] = field(default_factory=dict)
    invoices: dict[str, InvoiceRow] = field(default_factory=dict)
    articles: dict[str, ArticleText] = field(default_factory=dict)
    # What was left out, so that nothing is dropped unseen.
    notes: list[str] = field(default_factory=list)
    problems: dict[tuple[str, str], Problem] = field(default_factory=dict)
    rows_read: int = 0

    def complain(self, source: str, problem: object, *, line: int = 0, kind: str = "") -> None:
        """Problems are told as one if they share a `kind`, which is their text unless given."""
        key = source if line else "", kind or str(problem)
        if first := self.problems.get(key):
            first.others.append(str(line or source))
            return
        self.problems[key] = Problem(f"{place(source, line) if line else source}: {problem}")
        if len(self.problems) == MAX_PROBLEMS:
            raise self.refusal(_("There may be more: checking stopped here."))

    def fault(self, row: Row, problem: str, **details: object) -> None:
        """`problem` is a format, which may name the row's `id`."""
        text = problem % {"id": row.external_id, **details}
        self.complain(row.source, text, line=row.line, kind=problem)

    def count(self, note: str, count: int, **details: object) -> None:
        if count:
            self.notes.append(note % {"count": intcomma(count), **details})

    def refusal(self, *more: str) -> RefusedError:
        return RefusedError([*map(str, self.problems.values()), *more], list(self.tables.values()))

    def refuse_if_faulty(self) -> None:
        if self.problems:
            raise self.refusal()


def place(source: str, line: int) -> str:
    return _("%(file)s, line %(line)s") % {"file": source, "line": line}
