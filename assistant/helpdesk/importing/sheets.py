"""CSV files and workbooks as numbered rows of cells."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

import openpyxl
import webencodings
from django.utils.translation import gettext as _
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import WorkSheetParser

from assistant.helpdesk.importing import layouts
from assistant.helpdesk.importing.batch import MAX_BYTES, UnreadableError
from assistant.helpdesk.importing.values import Cell, Priced

# The header may follow a title and some notes.
HEADER_WITHIN = 30
MAX_UNPACKED_BYTES = 5 * MAX_BYTES
# A workbook's shared strings are all held in memory.
MAX_SHARED_BYTES = MAX_BYTES
# Amazon writes its reports in one of the first two, by market. Excel's "CSV" may be in any.
ENCODINGS = ["windows-1252", "shift_jis", "windows-1250", "windows-1251", "gbk", "big5", "euc-kr"]
# Between tabs, quotation marks may be plain text, as in Amazon's `"Best" mug`. They are taken to
# quote a cell only if they enclose all of it, and could not be enclosing other rows.
OPENS_WITH_QUOTE = re.compile(
    rb"""(?<![^\t\r\n]) *(?:"(?:(?:[^"\t]|"")*+|(?:[^"\r\n]|"")*+)"(?![^\t\r\n])|("[^\t\r\n]*))"""
)
# In a number's format. A bare "$" stands for the currency of whoever opens the workbook.
FORMAT_UNIT = re.compile(r"[€£¥₩₹円]|R\$|zł|\bkr\b|(?<=\[\$)(?:\$|[A-Z]{3}\b)")
UNSEEN = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")

# It warns of each feature that it would not save again, and we only read.
warnings.filterwarnings("ignore", module="openpyxl")

# Cells by column, so that a gap costs nothing.
Cells = dict[int, Cell]
Rows = Iterator[tuple[int, Cells]]


class Sheet(NamedTuple):
    name: str
    rows: Rows
    # In text, a stray separator shifts the cells after it.
    is_text: bool


def sheets(name: str, content: bytes, encoding: str = "") -> Iterator[Sheet]:
    if content.startswith(b"PK\x03\x04"):
        yield from _worksheets(name, content)
    elif content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableError(_("this is an .xls or a locked workbook. Save it as plain .xlsx."))
    else:
        # As bytes again, since a StringIO would take four for each character.
        content = _table_text(content, encoding).encode()
        separator = max(",;\t|", key=lambda candidate: _header_score(content[: 2**20], candidate))
        yield Sheet(name, _csv_rows(content, separator), is_text=True)


def _table_text(content: bytes, encoding: str) -> str:
    try:
        return decoded(content, encoding or "utf-8")
    except UnreadableError as error:
        advice = _(
            "Or choose its encoding (--encoding): Amazon's reports are in windows-1252,"
            " or in shift_jis for Japan."
        )
        raise UnreadableError(f"{error} {advice}") from None


def decoded(content: bytes, encoding: str = "utf-8") -> str:
    """The text in that encoding, or in whatever its byte-order mark says."""
    try:
        text: str = webencodings.decode(content, encoding, errors="strict")[0]  # type: ignore[no-untyped-call]
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        message = _("line %(line)s is not %(name)s text. Save it as UTF-8 (in Excel, “CSV UTF-8”).")
        raise UnreadableError(message % {"line": line, "name": encoding.upper()}) from None
    if "\x00" in text:
        raise UnreadableError(_("this is not UTF-8 text. Save it as UTF-8, or as .xlsx."))
    return text


def _header_score(content: bytes, separator: str) -> tuple[int, int]:
    """The most headings that we know in one row or, short of a header's worth, the most cells."""
    best = (0, 0)
    with suppress(UnreadableError):
        for _line, cells in islice(_csv_rows(content, separator), HEADER_WITHIN):
            best = max(best, (layouts.recognised(cells.values()), len(cells)))
    return best


def _csv_rows(content: bytes, separator: str) -> Rows:
    if separator == "\t" and b'"' in content:
        content = OPENS_WITH_QUOTE.sub(
            lambda cell: b'"%s"' % cell[1].replace(b'"', b'""') if cell[1] else cell[0], content
        )
    # Where only its start is looked at, it may be cut within a character.
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", errors="ignore", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, dict(enumerate(map(_tidy, cells)))
            line = reader.line_num + 1
    except csv.Error as error:
        message = _("line %(line)s has a stray or unclosed quotation mark (%(detail)s).")
        raise UnreadableError(message % {"line": line, "detail": error}) from None


def _worksheets(name: str, content: bytes) -> Iterator[Sheet]:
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
        yield Sheet(label, within_room(_worksheet_rows(sheet)), is_text=False)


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
        return _tidy(str(cell.value))
    # A spreadsheet keeps 15 digits. Any more are the noise of a float.
    text = f"{cell.value:.15g}"
    if unit := FORMAT_UNIT.search(cell.number_format):
        priced = Priced(text)
        priced.unit = unit[0]
        return priced
    # An id such as 00042 is often the number 42, shown with zeros.
    is_padded = text.isdigit() and re.fullmatch("00+", cell.number_format)
    return text.zfill(len(cell.number_format)) if is_padded else Decimal(text)


def _tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", UNSEEN.sub("", text))
    return " ".join(text.split())


def _too_large() -> UnreadableError:
    return UnreadableError(_("this workbook unpacks to too much. Split it, or save it as CSV."))


def _damaged() -> UnreadableError:
    # openpyxl has no one exception for this: it passes on whatever its parsers raise.
    return UnreadableError(_("this is not an .xlsx workbook, or it is damaged."))
