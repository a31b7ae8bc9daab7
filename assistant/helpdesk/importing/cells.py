"""From one row's cells to their values. The API's orders come this way too."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import values
from assistant.helpdesk.importing.batch import Currencies, UnreadableError
from assistant.helpdesk.importing.columns import AMOUNTS, DATE, SIGNED_AMOUNT, Column
from assistant.helpdesk.importing.values import Cell
from project.accounts.customers import BLANKS
from project.core.text import storable

NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
FAILED_FORMULA = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#+)")

Found = dict[str, Any]


@dataclass(frozen=True)
class Conventions:
    """How a file writes values that could be read in two ways. Blank where it does not tell."""

    date_order: str = ""
    decimal_mark: str = ""
    currencies: Currencies = frozenset()


class Fault(NamedTuple):
    title: str
    shown: str
    cause: str

    def __str__(self) -> str:
        return f"{self.title} “{self.shown}” {self.cause}"


def parse(
    cells: dict[str, Cell], columns: dict[str, Column], conventions: Conventions
) -> tuple[Found, dict[str, Fault]]:
    """The values of the cells that are filled in, and what is wrong with any of them.

    What the currency's cell and the amounts' symbols say is gathered in `currencies`.
    """
    found: Found = {}
    faults, within = {}, conventions.currencies
    for name, cell in cells.items():
        if (text := str(cell)).lower() in BLANKS:
            continue
        column = columns[name]
        try:
            _check(text, column)
            if name == "currency":
                within = values.currencies(text, within)
            elif column.kind in AMOUNTS:
                mark, is_signed = conventions.decimal_mark, column.kind == SIGNED_AMOUNT
                found[name], within = values.amount(cell, mark, within, is_signed=is_signed)
            elif column.kind == DATE:
                found[name] = values.day(text, conventions.date_order)
            else:
                found[name] = column.read(text)
        except UnreadableError as error:
            shown = Truncator(storable(text[:200])).chars(60)
            faults[name] = Fault(column.title, shown, str(error))
    if within:
        found["currencies"] = within
    return found, faults


def join_name(found: Found) -> None:
    if "first_name" in found or "last_name" in found:
        name = f"{found.pop('first_name', '')} {found.pop('last_name', '')}"
        found.setdefault("customer_name", name.strip())


def blank(column: Column) -> str:
    return _("%(column)s is empty.") % {"column": column.title}


def _check(text: str, column: Column) -> None:
    if text[0] == "#" and FAILED_FORMULA.fullmatch(text):
        raise UnreadableError(_("is a spreadsheet's error, not a value."))
    if len(text) > column.max_length:
        raise UnreadableError(
            _("is longer than %(most)s characters.") % {"most": column.max_length}
        )
    if not text.isprintable() and NOT_TEXT.search(text):
        raise UnreadableError(_("holds characters that are not text."))
