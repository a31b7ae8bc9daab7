"""An xlsx file's sheets as numbered rows of cells, within limits on what it unpacks to."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import openpyxl
from django.utils.translation import gettext as _
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import WorkSheetParser

from assistant.helpdesk.importing.batch import MAX_BYTES, UnreadableError
from assistant.helpdesk.importing.values import Cell, Priced, Rows, tidy

MAX_UNPACKED_BYTES = 5 * MAX_BYTES
# A workbook's shared strings are all held in memory.
MAX_SHARED_BYTES = MAX_BYTES
# In a number's format. A bare "$" stands for the currency of whoever opens the workbook.
FORMAT_UNIT = re.compile(r"[€£¥₩₹円]|R\$|zł|\bkr\b|(?<=\[\$)(?:\$|[A-Z]{3}\b)")

# It warns of each feature that it would not save again, and we only read.
warnings.filterwarnings("ignore", module="openpyxl")


def worksheets(name: str, content: bytes) -> Iterator[tuple[str, Rows]]:
    """The visible ones, each with its name for people."""
    try:
        sizes = {p.filename: p.file_size for p in zipfile.ZipFile(io.BytesIO(content)).infolist()}
        is_too_large = sum(sizes.values()) > MAX_UNPACKED_BYTES or any(
            size > MAX_SHARED_BYTES for part, size in sizes.items() if "/worksheets/" not in part
        )
        if not is_too_large:
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except Exception:
        raise _damaged() from None
    if is_too_large:
        raise _too_large()
    room = MAX_UNPACKED_BYTES

    def within_room(rows: Rows) -> Rows:
        # A text that is stored once may stand in any number of cells.
        nonlocal room
        for line, cells in rows:
            room -= sum(len(cell) for cell in cells.values() if isinstance(cell, str))
            if room < 0:
                raise _too_large()
            yield line, cells

    visible: list[Any] = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    if len({sheet._worksheet_path for sheet in visible}) < len(visible):
        raise _damaged()
    for sheet in visible:
        label = f"{name} ({sheet.title})" if len(visible) > 1 else name
        yield label, within_room(_worksheet_rows(sheet))


def _worksheet_rows(sheet: Any) -> Rows:
    """Not by `iter_rows`, which makes up every row and cell that the file leaves out."""
    try:
        with sheet._get_source() as source:
            parser = WorkSheetParser(
                source,
                sheet._shared_strings,
                data_only=True,
                epoch=sheet.parent.epoch,
                date_formats=sheet.parent._date_formats,
                timedelta_formats=sheet.parent._timedelta_formats,
            )
            for line, stored in parser.parse():
                cells = (ReadOnlyCell(sheet, **c) for c in stored if c["value"] is not None)
                yield line, {cell.column - 1: _value(cell) for cell in cells}
    except Exception:
        raise _damaged() from None


def _value(cell: Any) -> Cell:
    if type(cell.value) not in (int, float):
        return tidy(str(cell.value))
    # A spreadsheet keeps 15 digits. Any more are the noise of a float.
    text = f"{cell.value:.15g}"
    if unit := FORMAT_UNIT.search(cell.number_format):
        priced = Priced(text)
        priced.unit = unit[0]
        return priced
    # An id such as 00042 is often the number 42, shown with zeros.
    is_padded = text.isdigit() and re.fullmatch("00+", cell.number_format)
    return text.zfill(len(cell.number_format)) if is_padded else Decimal(text)


def _too_large() -> UnreadableError:
    return UnreadableError(_("this workbook unpacks to too much. Split it, or save it as CSV."))


def _damaged() -> UnreadableError:
    # openpyxl has no one exception for this: it passes on whatever its parsers raise.
    return UnreadableError(_("this is not an .xlsx workbook, or it is damaged."))
