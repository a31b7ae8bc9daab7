"""From a sheet's rows to orders or invoices."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import cells, columns, values
from assistant.helpdesk.importing.batch import (
    MAX_ROWS,
    Batch,
    InvoiceRow,
    OrderRow,
    RefusedError,
    UnreadableError,
    place,
)
from assistant.helpdesk.importing.cells import Conventions
from assistant.helpdesk.importing.columns import Layout
from assistant.helpdesk.importing.sheets import HEADER_WITHIN, Cells, Sheet
from assistant.helpdesk.importing.values import Cell

SUM_LABELS = {"total", "totals", "grandtotal", "subtotal", "sum"}
PROGRESS_ROWS = 2000


def read(sheet: Sheet, batch: Batch) -> bool:
    """Add the sheet's records to the batch, and say whether it has a header that we know."""
    top = islice(sheet.rows, HEADER_WITHIN)
    line, header = next((row for row in top if columns.recognised(row[1].values()) >= 3), (0, {}))
    if not header:
        return False
    try:
        layout = columns.layout([header.get(at, "") for at in range(max(header) + 1)])
    except UnreadableError as error:
        batch.complain(place(sheet.name, line), error)
    else:
        _Table(sheet, header, layout, batch).read()
    return True


class _Table:
    def __init__(self, sheet: Sheet, header: Cells, layout: Layout, batch: Batch) -> None:
        self.sheet, self.header, self.layout, self.batch = sheet, header, layout, batch
        self.given = frozenset(layout.positions)
        self.records: dict[str, Any] = (
            batch.orders if layout.row_type is OrderRow else batch.invoices
        )

    def read(self) -> None:
        self._note_unused_columns()
        # Held whole, since the last row may be the one that tells how to read the first.
        body = deque(self._body())
        conventions = Conventions(
            self.batch.date_order or _the_one(values.date_orders(self._cells(body, columns.DATES))),
            _the_one(values.decimal_marks(self._cells(body, {"total"}))),
        )
        for done in range(total := len(body)):
            if done % PROGRESS_ROWS == 0:
                self.batch.progress(_("Checking rows"), done, total)
            line, row = body.popleft()
            named = dict(zip(self.layout.positions, row, strict=True))
            found, problems = cells.parse(named, self.layout.columns, conventions)
            for problem in problems.values() or self._add(found, line):
                self.batch.complain(place(self.sheet.name, line), problem)

    def _note_unused_columns(self) -> None:
        used = set(self.layout.positions.values())
        if unused := [str(cell) for at, cell in self.header.items() if cell and at not in used]:
            names = Truncator(", ".join(unused)).chars(500)
            note = _("%(file)s: these columns are not used: %(names)s.")
            self.batch.notes.append(note % {"file": self.sheet.name, "names": names})

    def _body(self) -> Iterator[tuple[int, list[Cell]]]:
        """The rows that hold a record, cut down to the columns that are used."""
        width = len(self.header)
        for line, row in self.sheet.rows:
            filled = [cell for cell in row.values() if cell != ""]
            if not filled or row == self.header:
                continue
            self._count_row()
            if self._is_sum(filled):
                note = _("%(place)s: this row of totals is left out.")
                self.batch.notes.append(note % {"place": place(self.sheet.name, line)})
            elif self.sheet.is_text and len(row) > width:
                problem = _(
                    "it has more cells than the header. Quote values that hold a separator."
                )
                self.batch.complain(place(self.sheet.name, line), problem)
            else:
                yield line, [row.get(at, "") for at in self.layout.positions.values()]

    def _count_row(self) -> None:
        self.batch.rows_read += 1
        if self.batch.rows_read > MAX_ROWS:
            limit = _("An import may have %(most)s rows. Split it into several.")
            raise RefusedError([limit % {"most": intcomma(MAX_ROWS)}])
        if self.batch.rows_read % PROGRESS_ROWS == 0:
            self.batch.progress(_("Reading rows"), self.batch.rows_read, None)

    @staticmethod
    def _is_sum(filled: list[Cell]) -> bool:
        return len(filled) <= 3 and columns.simplified(filled[0]) in SUM_LABELS

    def _cells(self, body: deque[tuple[int, list[Cell]]], names: set[str]) -> Iterator[Cell]:
        places = [at for at, name in enumerate(self.layout.positions) if name in names]
        return (row[at] for _line, row in body for at in places)

    def _add(self, found: dict[str, Any], line: int) -> list[str]:
        """Add a row's record, or say what stands in the way."""
        item, quantity = found.pop("item", ""), found.pop("quantity", 1)
        record: Any = self.records.get(found.get("external_id", ""))
        if record is None:
            if problems := self._missing(found):
                return problems
            record = self.layout.row_type(
                source=self.sheet.name, line=line, given=self.given, **found
            )
            self.records[record.external_id] = record
        elif problem := self._conflict(record, found, item, quantity):
            return [problem % {"id": record.external_id, "place": record.place}]
        if item:
            record.lines.append((item, quantity))
        return []

    def _missing(self, found: dict[str, Any]) -> list[str]:
        required = [c for n, c in self.layout.columns.items() if c.is_required and n not in found]
        problems = [cells.blank(column) for column in required]
        is_anonymous = not (found.get("customer_id") or found.get("customer_email"))
        if self.layout.row_type is OrderRow and is_anonymous:
            problems.append(_("it has neither a customer id nor an email address."))
        return [" ".join(problems)] if problems else []

    def _conflict(
        self, first: OrderRow | InvoiceRow, found: dict[str, Any], item: str, quantity: int
    ) -> str:
        """An order takes a row for each item. Its later rows repeat the first, or leave it out."""
        for name, value in found.items():
            if value != getattr(first, name):
                title = self.layout.columns[name].title
                return _("%(id)s is also in %(place)s, with another value for:") + f" {title}."
        if first.source != self.sheet.name:
            return _("%(id)s is also in %(place)s.")
        if isinstance(first, OrderRow) and len(first.lines) >= columns.MAX_ITEMS:
            return _("%(id)s has too many items.")
        if isinstance(first, OrderRow) and (item, quantity) in first.lines:
            return _("%(id)s has this item already. Delete the row, or add up the quantities.")
        return ""


def _the_one(found: set[str]) -> str:
    return found.pop() if len(found) == 1 else ""
