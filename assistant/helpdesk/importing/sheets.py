"""A file as sheets of numbered rows. Text is read here, and workbooks by `workbooks`."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import webencodings
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import layouts, workbooks
from assistant.helpdesk.importing.batch import UnreadableError
from assistant.helpdesk.importing.values import Rows, tidy

# The header may follow a title and some notes.
HEADER_WITHIN = 30
# Amazon writes its reports in one of the first two, by market. Excel's "CSV" may be in any.
ENCODINGS = ["windows-1252", "shift_jis", "windows-1250", "windows-1251", "gbk", "big5", "euc-kr"]
# Between tabs, quotation marks may be plain text, as in Amazon's `"Best" mug`. They are taken to
# quote a cell only if they enclose all of it, and could not be enclosing other rows.
OPENS_WITH_QUOTE = re.compile(
    rb"""(?<![^\t\r\n]) *(?:"(?:(?:[^"\t]|"")*+|(?:[^"\r\n]|"")*+)"(?![^\t\r\n])|("[^\t\r\n]*))"""
)


class Sheet(NamedTuple):
    name: str
    rows: Rows
    # In text, a stray separator shifts the cells after it.
    is_text: bool


def sheets(name: str, content: bytes, encoding: str = "") -> Iterator[Sheet]:
    if content.startswith(b"PK\x03\x04"):
        for label, rows in workbooks.worksheets(name, content):
            yield Sheet(label, rows, is_text=False)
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
            yield line, dict(enumerate(map(tidy, cells)))
            line = reader.line_num + 1
    except csv.Error as error:
        message = _("line %(line)s has a stray or unclosed quotation mark (%(detail)s).")
        raise UnreadableError(message % {"line": line, "detail": error}) from None
