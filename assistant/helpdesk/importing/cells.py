"""From one row's cells to a record. The API's orders come this way too."""

import re
from dataclasses import dataclass
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import values
from assistant.helpdesk.importing.batch import UnreadableError
from assistant.helpdesk.importing.columns import DATES, Column
from assistant.helpdesk.importing.values import Cell
from project.accounts.customers import BLANKS
from project.core.text import storable

NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
FAILED_FORMULA = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#+)")


@dataclass(frozen=True)
class Conventions:
    """How a file writes values that could be read in two ways. Blank where it does not tell."""

    date_order: str = ""
    decimal_mark: str = ""


def parse(
    cells: dict[str, Cell], columns: dict[str, Column], conventions: Conventions
) -> tuple[dict[str, Any], dict[str, str]]:
    """The values of the cells that are filled in, and what is wrong with any of them."""
    found, problems = {}, {}
    for name, cell in cells.items():
        if (text := str(cell)).lower() in BLANKS:
            continue
        try:
            found[name] = _value(name, cell, columns[name], conventions)
        except UnreadableError as error:
            shown = Truncator(storable(text[:200])).chars(60)
            problems[name] = f"{columns[name].title} “{shown}” {error}"
    # It has been checked, and there is only the one.
    found.pop("currency", None)
    return found, problems


def blank(column: Column) -> str:
    return _("%(column)s is empty.") % {"column": column.title}


def _value(name: str, cell: Cell, column: Column, conventions: Conventions) -> Any:
    text = str(cell)
    if FAILED_FORMULA.fullmatch(text):
        raise UnreadableError(_("is a spreadsheet's error, not a value."))
    if len(text) > column.max_length:
        raise UnreadableError(
            _("is longer than %(most)s characters.") % {"most": column.max_length}
        )
    if NOT_TEXT.search(text):
        raise UnreadableError(_("holds characters that are not text."))
    if name == "total":
        return values.amount(cell, conventions.decimal_mark)
    if name in DATES:
        return values.day(text, conventions.date_order)
    return column.read(text)
