"""What has been read so far, and what is wrong with it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple, TypedDict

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

# A name and the content.
File = tuple[str, bytes]
# By a header's key, what a person says that each of its columns is, by heading in lower case.
Mappings = dict[str, dict[str, str]]
# Those that an amount may be in: several for "$", and none where nothing says.
Currencies = frozenset[str]
# Called with what is being done, how much of it is done, and how much there is, if known.
Progress = Callable[[str, int, int | None], None]


def unseen(doing: str, done: int, total: int | None) -> None:
    """Progress that nobody watches."""


class Options(TypedDict, total=False):
    """What a person chooses for an import. `Batch` says what each means."""

    date_order: str
    encoding: str
    mappings: Mappings
    makes_public: bool
    retires: bool
    progress: Progress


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
    # What else its file says. `statuses` works these into its status.
    payment_status: str = ""
    paid_date: str = ""
    is_shipped: bool | None = None
    is_cancelled: bool | None = None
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
class Site:
    """What was read of a help centre on the web."""

    # The one that was given.
    address: str
    # Each page's title and text, by its address.
    pages: dict[str, tuple[str, str]] = field(default_factory=dict)
    # The addresses that were left out, by the reason.
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # The addresses that still have a page, read or not, and those whose page is unlisted.
    present: set[str] = field(default_factory=set)
    withheld: set[str] = field(default_factory=set)
    # Whether every sitemap and page was reached. Only then can an article be known to be gone.
    is_complete: bool = True

    def fail(self, url: object, reason: object) -> None:
        self.skipped[str(reason)].append(str(url))
        self.is_complete = False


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
class Problem:
    """The first of its kind, and where the others are."""

    text: str
    others: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        if not (count := len(self.others)):
            return self.text
        more = ngettext(
            "%(count)s more is like it: %(places)s", "%(count)s more are like it: %(places)s", count
        )
        return f"{self.text} " + more % {"count": intcomma(count), "places": listed(self.others)}


@dataclass
class Batch:
    # Settles dates such as 01/02/2025. Blank where each file must tell.
    date_order: str = ""
    # Of tables that are text, and have no byte-order mark. Blank for UTF-8.
    encoding: str = ""
    makes_public: bool = False
    # Whether to remove the articles that are gone from a site.
    retires: bool = False
    progress: Progress = unseen
    mappings: Mappings = field(default_factory=dict)
    # Each header that was met, by its key, as `Layout.described` gives it.
    tables: dict[str, Json] = field(default_factory=dict)
    customers: dict[tuple[str, str], Customer] = field(default_factory=dict)
    # From files that hold only the items of orders.
    items: dict[str, OrderRow] = field(default_factory=dict)
    orders: dict[str, OrderRow] = field(default_factory=dict)
    invoices: dict[str, InvoiceRow] = field(default_factory=dict)
    # By path, and by slug once they have been compared with what is stored.
    articles: dict[str, ArticleText] = field(default_factory=dict)
    # The titles of the files that are drafts or unlisted, by name.
    withheld: dict[str, str] = field(default_factory=dict)
    sites: list[Site] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)
    # What was left out, so that nothing is dropped unseen.
    notes: list[str] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    problems: dict[tuple[str, str], Problem] = field(default_factory=dict)
    rows_read: int = 0
    bytes_read: int = 0

    @property
    def is_empty(self) -> bool:
        return not (self.orders or self.invoices or self.customers or self.articles or self.sites)

    def take_room(self, size: int) -> None:
        self.bytes_read += size
        check_size(self.bytes_read)

    def skip(self, name: str, reason: object) -> None:
        self.skipped[str(reason)].append(name)

    def left_out(self) -> list[str]:
        note = _("Left out, %(count)s (%(reason)s): %(names)s")
        return [
            note % {"count": intcomma(len(names)), "reason": reason, "names": listed(names)}
            for reason, names in self.skipped.items()
        ]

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

    def repeated(self, row: Row, first: Row) -> None:
        self.fault(row, _("%(id)s is also in %(place)s."), place=first.place)

    def count(self, note: str, count: int, **details: object) -> None:
        if count:
            self.notes.append(note % {"count": intcomma(count), **details})

    def refusal(self, *more: str) -> RefusedError:
        return RefusedError([*map(str, self.problems.values()), *more], list(self.tables.values()))

    def nothing_found(self) -> RefusedError:
        return self.refusal(_("There is nothing to import in this."), *self.left_out(), *self.notes)

    def refuse_if_faulty(self) -> None:
        if self.problems:
            raise self.refusal()


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        limit = _("An import may have %(most)s MB. Split it into several.")
        raise RefusedError([limit % {"most": MAX_BYTES // 2**20}])


def listed(names: list[str]) -> str:
    return ", ".join(names[:SHOWN_ALIKE]) + "…" * (len(names) > SHOWN_ALIKE)


def place(source: str, line: int) -> str:
    return _("%(file)s, line %(line)s") % {"file": source, "line": line}
