"""From a sheet's rows to orders, invoices or customers."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import cells, columns, doubts, layouts, shops, values
from assistant.helpdesk.importing.batch import MAX_ROWS, Batch, RefusedError, UnreadableError, place
from assistant.helpdesk.importing.cells import Conventions
from assistant.helpdesk.importing.orders import Orders
from assistant.helpdesk.importing.records import Customers, Invoices
from assistant.helpdesk.importing.sheets import HEADER_WITHIN, Sheet
from assistant.helpdesk.importing.values import Cell, Cells

SUM_LABEL = re.compile(r"\W*(totals?|(grand|sub)\W?total|sum)\W*", re.IGNORECASE)
PROGRESS_ROWS = 2000
EXAMPLES_WITHIN = 50
READERS: dict[str, type[Orders | Invoices | Customers]] = {
    shops.ORDERS: Orders,
    shops.ITEMS: Orders,
    shops.INVOICES: Invoices,
    shops.CUSTOMERS: Customers,
}

Body = deque[tuple[int, list[Cell]]]


def read(sheet: Sheet, batch: Batch, *, guesses: bool = False) -> bool:
    """Add the sheet's records to the batch, and say whether it has a header.

    With `guesses`, one that we do not know will do: the first row that is about as full as any.
    """
    top = []
    for line, row in islice(sheet.rows, HEADER_WITHIN):
        if layouts.recognised(row.values()) or layouts.key(row.values()) in batch.mappings:
            _Table(sheet, line, row, batch).read(sheet.rows)
            return True
        top.append((line, row))
    widths = [sum(cell != "" for cell in row.values()) for _line, row in top]
    for index, width in enumerate(widths if guesses else []):
        if width >= max(2, 0.75 * max(widths)):
            _Table(sheet, *top[index], batch).read(chain(top[index + 1 :], sheet.rows))
            return True
    return False


class _Table:
    def __init__(self, sheet: Sheet, line: int, header: Cells, batch: Batch) -> None:
        self.sheet, self.line, self.header, self.batch = sheet, line, header, batch
        headings = {at: str(cell) for at, cell in header.items() if cell != ""}
        self.layout = layouts.layout(headings, batch.mappings)

    def read(self, rows: Iterator[tuple[int, Cells]]) -> None:
        first = list(islice(rows, EXAMPLES_WITHIN))
        examples = {at: c for _line, row in reversed(first) for at, c in row.items() if c != ""}
        described = self.layout.described(self.sheet.name, examples)
        self.described = self.batch.tables.setdefault(described["key"], described)
        if self._ask(self._header_problems()):
            return
        suspects = doubts.suspects(self.layout, examples)
        # Held whole, since the last row may be the one that tells how to read the first.
        body = deque(self._body(chain(first, rows), [*self.layout.positions.values(), *suspects]))
        if not self._ask(self._doubts(body, suspects)):
            self._note_unused_columns()
            self._read_records(body)

    def _ask(self, problems: Iterable[str]) -> bool:
        """Say what a mapping has to settle, if anything."""
        asked = list(problems)
        for problem in asked:
            self.batch.complain(self.sheet.name, problem, line=self.line)
            self.described["needs_mapping"] = True
        return bool(asked)

    def _header_problems(self) -> Iterator[str]:
        yield from dict.fromkeys(self.layout.problems)
        if missing := self.layout.missing:
            lacks = _("the header lacks these columns: %(names)s.") % {"names": ", ".join(missing)}
            yield f"{lacks} {self.layout.shop.advice}".rstrip()
        try:
            self.layout.currencies()
        except UnreadableError as error:
            yield str(error)

    def _doubts(self, body: Body, suspects: list[int]) -> Iterator[str]:
        problem = _(
            "the column “%(name)s” could change what the amounts or statuses mean."
            " Say what it is, or that it is to be ignored."
        )
        for index, at in enumerate(suspects, start=len(self.layout.positions)):
            if any(doubts.matters(row[index]) for _line, row in body):
                yield problem % {"name": self.layout.header[at]}

    def _read_records(self, body: Body) -> None:
        layout, source = self.layout, self.sheet.name
        date_orders = values.date_orders(self._cells(body, (columns.DATE,)))
        conventions = Conventions(
            self.batch.date_order or _the_one(date_orders or {layout.shop.date_order}),
            _the_one(values.decimal_marks(self._cells(body, columns.AMOUNTS))),
            layout.currencies(),
        )
        reader = READERS[layout.holds](source, layout, self.batch)
        is_whole = True
        for done in range(total := len(body)):
            if done % PROGRESS_ROWS == 0:
                self.batch.progress(_("Checking rows"), done, total)
            line, row = body.popleft()
            named = dict(zip(layout.positions, row, strict=False))
            found, faults = cells.parse(named, layout.columns, conventions)
            for fault in dict.fromkeys(faults.values()):
                self.batch.complain(source, fault, line=line, kind=fault.title + fault.cause)
                is_whole = False
            try:
                if not faults:
                    reader.add(found, line)
            except UnreadableError as error:
                self.batch.complain(source, error, line=line)
        # Otherwise an order would be said to lack what is in a row that could not be read.
        if is_whole:
            reader.finish()

    def _note_unused_columns(self) -> None:
        if unused := self.layout.unused.values():
            names = Truncator(", ".join(unused)).chars(500)
            note = _("%(file)s: these columns are not used: %(names)s.")
            self.batch.notes.append(note % {"file": self.sheet.name, "names": names})

    def _body(
        self, rows: Iterable[tuple[int, Cells]], wanted: list[int]
    ) -> Iterator[tuple[int, list[Cell]]]:
        """The rows that hold a record, cut down to the columns that are wanted."""
        width = len(self.header)
        for line, row in rows:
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
                self.batch.complain(self.sheet.name, problem, line=line)
            else:
                yield line, [row.get(at, "") for at in wanted]

    def _count_row(self) -> None:
        self.batch.rows_read += 1
        if self.batch.rows_read > MAX_ROWS:
            limit = _("An import may have %(most)s rows. Split it into several.")
            raise RefusedError([limit % {"most": intcomma(MAX_ROWS)}])
        if self.batch.rows_read % PROGRESS_ROWS == 0:
            self.batch.progress(_("Reading rows"), self.batch.rows_read, None)

    @staticmethod
    def _is_sum(filled: list[Cell]) -> bool:
        label = filled[0]
        if not (isinstance(label, str) and SUM_LABEL.fullmatch(label)):
            return False
        return len(filled) <= 3 or not any(re.search("[a-z]", str(cell)) for cell in filled[1:])

    def _cells(self, body: Body, kinds: tuple[str, ...]) -> Iterator[Cell]:
        read = self.layout.columns
        places = [at for at, name in enumerate(self.layout.positions) if read[name].kind in kinds]
        return (row[at] for _line, row in body for at in places)


def _the_one(found: set[str]) -> str:
    return found.pop() if len(found) == 1 else ""
