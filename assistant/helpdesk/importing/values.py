"""Reading one cell, as people and spreadsheets write them. Nothing ambiguous is guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import Context, Decimal
from functools import lru_cache

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from assistant.helpdesk.importing.batch import UnreadableError
from assistant.helpdesk.models.orders import MONEY_DIGITS, WEB_LINK, ZERO

# A workbook's numbers are never ambiguous, so they stay numbers.
Cell = str | Decimal

TIME = re.compile(
    r"(T|,? (at )?)\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([AP]M)? ?(Z|UTC|GMT)? ?([+-]\d\d(:?\d\d)?)?$",
    re.IGNORECASE,
)
YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)|(\d{4})()(\d\d)(\d\d)")
YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|(?<=sep)t\b|[-,./]")
NAMED_MONTHS = [
    pattern.replace("MONTH", month)
    for pattern in ["%d MONTH %Y", "MONTH %d %Y", "%Y MONTH %d", "%d MONTH %y", "MONTH %d %y"]
    for month in ["%b", "%B"]
]

UNIT = r"[^\d\s.,+()-]{0,3}"
PRICE = re.compile(rf"({UNIT}) ?\+?([.,]?\d[\d.,'\u2019 ]*?) ?({UNIT})$")
EXPONENT = re.compile(r"\d\.(\d+)E([+-]?\d\d?)", re.IGNORECASE)
# Past 15 digits, a number that has been a float is noise: 89.98999999999999 is 89.99.
FLOAT_DIGITS = Context(prec=15)
# By decimal mark: plain digits, or groups of them, and then the fraction.
AMOUNTS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})(?:\{mark}(\d*))?")
    for mark, group in [(".", "[,'\u2019 ]"), (",", "[.'\u2019 ]")]
}
SYMBOLS = {
    "$": "USD CAD AUD NZD MXN SGD HKD",
    "US$": "USD",
    "R$": "BRL",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "₹": "INR",
    "KR": "SEK NOK DKK",
    "ZŁ": "PLN",
}


class DateOrder(models.TextChoices):
    DAY_FIRST = "day-first", gettext_lazy("Day first: 31/12/2025")
    MONTH_FIRST = "month-first", gettext_lazy("Month first: 12/31/2025")


def identifier(text: str) -> str:
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", text, re.IGNORECASE):
        raise UnreadableError(_("has been rounded by a spreadsheet. Format its column as text."))
    # A column of whole numbers that has been through floats.
    return text.partition(".")[0] if re.fullmatch(r"\d+\.00?", text) else text


def email(text: str) -> str:
    try:
        validate_email(text)
    except ValidationError:
        raise UnreadableError(_("is not one email address.")) from None
    return text.lower()


def link(text: str) -> str:
    try:
        WEB_LINK(text)
    except ValidationError:
        raise UnreadableError(_("is not a link that starts with https:// or http://.")) from None
    return text


def quantity(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,9})([.,]00?)?", text)):
        raise UnreadableError(_("is not a whole number, written with digits alone."))
    return int(match[1])


def currency(text: str) -> str:
    ours = settings.SAYSO_CURRENCY
    if ours not in SYMBOLS.get(text.upper(), text.upper()).split():
        raise UnreadableError(_("is not in %(ours)s, which SAYSO_CURRENCY names.") % {"ours": ours})
    return ours


def day(text: str, order: str) -> date:
    """`order` settles a date such as 01/02/2025."""
    readings = _days(text)
    if order in readings or len(set(readings.values())) == 1:
        return readings.get(order) or next(iter(readings.values()))
    if readings:
        raise UnreadableError(
            _("could have the day or the month first. Say which (--dates), or write YYYY-MM-DD.")
        )
    raise UnreadableError(_("is not a date. Write it as YYYY-MM-DD."))


def date_orders(cells: Iterable[Cell]) -> set[str]:
    """The orders that some date, such as 31/12/2025, proves to be in use."""
    return {next(iter(found)) for cell in cells if len(found := _days(str(cell))) == 1}


def amount(cell: Cell, mark: str) -> Decimal:
    """`mark`, the file's decimal mark, settles an amount such as 1,234."""
    value = cell if isinstance(cell, Decimal) else _written_amount(cell, mark)
    if not 0 <= value < 10 ** (MONEY_DIGITS - 2):
        raise UnreadableError(_("is negative or too large."))
    if FLOAT_DIGITS.create_decimal(value) != value.quantize(ZERO):
        raise UnreadableError(_("has more than two decimals."))
    return value.quantize(ZERO)


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that some amount, such as 12,50, proves to be in use."""
    texts = (cell for cell in cells if isinstance(cell, str))
    return {next(iter(found)) for text in texts if len(found := _amounts(text)) == 1}


def _written_amount(text: str, mark: str) -> Decimal:
    # With an exponent, it is exact only if its digits reach down to the cents.
    if (match := EXPONENT.fullmatch(text)) and len(match[1]) - int(match[2]) >= 2:
        return Decimal(text)
    if not (readings := _amounts(text)):
        raise UnreadableError(_("is not an amount of 0 or more, such as 1234.50."))
    if mark not in readings and len(set(readings.values())) > 1:
        raise UnreadableError(
            _("could mean thousands or decimals. Write it with two decimals, as in 1234.00.")
        )
    for unit in filter(None, PRICE.findall(text)[0][::2]):
        currency(unit)
    return readings.get(mark, next(iter(readings.values())))


def _amounts(text: str) -> dict[str, Decimal]:
    """What the text means under each decimal mark that it makes sense with."""
    if len(text) > 40 or not (price := PRICE.fullmatch(text)):
        return {}
    return {
        mark: Decimal("0{}.{}".format(re.sub(r"\D", "", match[1]), match[2] or 0))
        for mark, pattern in AMOUNTS.items()
        if (match := pattern.fullmatch(price[2]))
    }


@lru_cache(maxsize=10_000)
def _days(text: str) -> dict[str, date]:
    """What the text means under each order that it makes sense with."""
    text = TIME.sub("", text[:60])
    if match := YEAR_LAST.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        year += 2000 * (year < 100)
        options = {DateOrder.DAY_FIRST: (second, first), DateOrder.MONTH_FIRST: (first, second)}
        readings: dict[str, date] = {}
        for order, (month, day_of_month) in options.items():
            with suppress(ValueError):
                readings[order] = date(year, month, day_of_month)
        # With dots, only the day ever comes first.
        if match[2] == ".":
            readings.pop(DateOrder.MONTH_FIRST, None)
        return readings
    found = _unmistakable_day(text)
    return dict.fromkeys(DateOrder.values, found) if found and found.year >= 1970 else {}


def _unmistakable_day(text: str) -> date | None:
    if match := YEAR_FIRST.fullmatch(text):
        with suppress(ValueError):
            return date(*(int(part) for part in match.groups("") if part.isdigit()))
    words = " ".join(FILLER.sub(" ", text.lower()).split())
    for pattern in NAMED_MONTHS:
        with suppress(ValueError):
            return datetime.strptime(words, pattern).date()  # noqa: DTZ007 (a day has no zone)
    return None
