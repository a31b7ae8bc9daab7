"""What has been read so far, and what is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from project.core.errors import InvalidError

MAX_BYTES = 50 * 2**20
MAX_ROWS = 200_000
MAX_PROBLEMS = 50

# Called with what is being done, how much of it is done, and how much there is, if known.
Progress = Callable[[str, int, int | None], None]


def unseen(doing: str, done: int, total: int | None) -> None:
    """Progress that nobody watches."""


class UnreadableError(Exception):
    """A value, a row or a file cannot be read. The message says why, and how to mend it."""


class RefusedError(InvalidError):
    def __init__(self, problems: list[str]) -> None:
        super().__init__(" ".join(problems))
        self.problems = problems


@dataclass(slots=True, kw_only=True)
class Row:
    """One record. Slots keep 100,000 of them small."""

    source: str = ""
    line: int = 0
    # The fields that were supplied. The others keep what is stored.
    given: frozenset[str]
    external_id: str = ""
    status: str = ""
    total: Decimal | None = None

    @property
    def place(self) -> str:
        return place(self.source, self.line)

    def values(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if name in self.given}


@dataclass(slots=True, kw_only=True)
class OrderRow(Row):
    customer_id: str = ""
    customer_email: str = ""
    customer_name: str = ""
    placed_on: date | None = None
    carrier: str = ""
    tracking_number: str = ""
    tracking_url: str = ""
    expected_on: date | None = None
    # Item and quantity.
    lines: list[tuple[str, int]] = field(default_factory=list)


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
class Batch:
    # Settles dates such as 01/02/2025. Blank where each file must tell.
    date_order: str = ""
    progress: Progress = unseen
    orders: dict[str, OrderRow] = field(default_factory=dict)
    invoices: dict[str, InvoiceRow] = field(default_factory=dict)
    articles: dict[str, ArticleText] = field(default_factory=dict)
    # What was left out, so that nothing is dropped unseen.
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    rows_read: int = 0

    def complain(self, where: str, problem: object) -> None:
        self.problems.append(f"{where}: {problem}")
        if len(self.problems) == MAX_PROBLEMS:
            raise RefusedError([*self.problems, _("There may be more: checking stopped here.")])

    def refuse_if_faulty(self) -> None:
        if self.problems:
            raise RefusedError(self.problems)


def place(source: str, line: int) -> str:
    return _("%(file)s, line %(line)s") % {"file": source, "line": line}
