"""Reading one cell, as people and spreadsheets write them. Nothing ambiguous is guessed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Context, Decimal
from functools import lru_cache

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from assistant.helpdesk.importing.batch import Currencies, UnreadableError
from assistant.helpdesk.models.orders import STRIPE_PAYMENT, WEB_LINK, WHOLE_DIGITS
from project.core import money

# A workbook's numbers are never ambiguous, so they stay numbers.
Cell = str | Decimal
# Cells by column, so that a gap costs nothing.
Cells = dict[int, Cell]
Rows = Iterator[tuple[int, Cells]]

UNSEEN = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
TIME = re.compile(
    r"(T|,? (at )?)\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([AP]M)?"
    r" ?(Z|UTC|[A-Z]{2,3}T)? ?([+-]\d\d(:?\d\d)?)?$",
    re.IGNORECASE,
)
YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)|(\d{4})()(\d\d)(\d\d)")
YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
# How a spreadsheet counts days, from 1970 to 2099, with the time as a fraction.
SERIAL = re.compile(r"([0-9]{5})([.,][0-9]+)?")
SERIALS, DAY_ZERO = range(25_569, 73_051), date(1899, 12, 30)
FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|(?<=sep)t\b|[-,./]")
NAMED_MONTHS = [
    pattern.replace("MONTH", month)
    for pattern in ["%d MONTH %Y", "MONTH %d %Y", "%Y MONTH %d", "%d MONTH %y", "MONTH %d %y"]
    for month in ["%b", "%B"]
]
# What programs write for a date that is missing: their calendar's first day, in any time zone.
NO_DATE = re.compile(r"\b(0001|1753|1899|1900|1969|1970)(\b|0101|123[01])|[-/.](69|70)\b")
DATED = "dated"

SITE = re.compile(r"\w+://[^/?#]*")
# Digits that were marked as text or have been through floats, or else a rounded number.
NUMERIC_ID = re.compile(r"'?(\d+)(?:\.00?)?|\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)

UNIT = r"[^\d\s.,+()-]{0,3}"
PRICE = re.compile(rf"({UNIT}) ?\+?([.,]?\d[\d.,'\u2019 ]*?) ?({UNIT})$")
LARGEST = Decimal(10**WHOLE_DIGITS - 1)
PLAIN = re.compile(r"[0-9]{1,15}(\.[0-9]{1,2})?")
MINUS = re.compile(rf"^'?({UNIT} ?)[-\u2212]")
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
    "CA$": "CAD",
    "A$": "AUD",
    "R$": "BRL",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "円": "JPY",
    "₩": "KRW",
    "₹": "INR",
    "KR": "SEK NOK DKK",
    "ZŁ": "PLN",
}


class Priced(Decimal):
    """A workbook's number, whose format shows a currency."""

    unit: str


class DateOrder(models.TextChoices):
    DAY_FIRST = "day-first", gettext_lazy("Day first: 31/12/2025")
    MONTH_FIRST = "month-first", gettext_lazy("Month first: 12/31/2025")


def tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", UNSEEN.sub("", text))
    return " ".join(text.split())


def identifier(text: str) -> str:
    if not (match := NUMERIC_ID.fullmatch(text)):
        return text
    if not match[1]:
        raise UnreadableError(_("has been rounded by a spreadsheet. Format its column as text."))
    return match[1]


def ungrouped(text: str) -> str:
    """A shop's number without the separators that a spreadsheet has put between its thousands."""
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}([,. ]\d{3})+", text)
    return re.sub(r"\D", "", text) if is_grouped else text


@lru_cache(maxsize=1000)
def email(text: str) -> str:
    try:
        validate_email(text)
    except ValidationError:
        raise UnreadableError(_("is not one email address.")) from None
    return text.lower()


def link(text: str) -> str:
    # A file's links are many, but their sites are few.
    if not ((site := SITE.match(text)) and _is_site(site[0])) or " " in text:
        raise UnreadableError(_("is not a link that starts with https:// or http://."))
    return text


@lru_cache(maxsize=1000)
def _is_site(text: str) -> bool:
    try:
        WEB_LINK(text)
    except ValidationError:
        return False
    return True


def quantity(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,9})([.,]00?)?", text)):
        raise UnreadableError(_("is not a whole number, written with digits alone."))
    return int(match[1])


def payment_id(text: str) -> str:
    """Shops put every processor's ids in one column. Only Stripe's are of use."""
    return text if re.match(STRIPE_PAYMENT.regex, text) else ""


def is_yes(text: str) -> bool:
    return not re.fullmatch(r"no?|false|[-0.,: ]*", text, re.IGNORECASE)


def is_dated(text: str) -> bool:
    return bool(re.search("[1-9]", text)) and not NO_DATE.search(text)


def paid_date(text: str) -> str:
    """`DATED`, nothing, or the words that stand in a date's place."""
    if re.search("[0-9]", text):
        return DATED if is_dated(text) else ""
    return text.lower().strip("-\u2013\u2014 ")


@lru_cache(maxsize=1000)
def currencies(unit: str, so_far: Currencies = frozenset()) -> Currencies:
    """What a code or a symbol may stand for, of those that the rest of its row allows."""
    found = frozenset(filter(money.is_currency, SYMBOLS.get(unit.upper(), unit.upper()).split()))
    if not found:
        raise UnreadableError(_("names no currency that we know. Use a code, such as EUR."))
    if so_far and not so_far & found:
        raise UnreadableError(_("is not in %(ours)s.") % {"ours": ", ".join(sorted(so_far))})
    return found & (so_far or found)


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


def amount(
    cell: Cell, mark: str, within: Currencies, *, is_signed: bool = False
) -> tuple[Decimal, Currencies]:
    """The amount, and which of the currencies its symbol leaves.

    `mark`, the file's decimal mark, settles an amount such as 1,234.
    """
    if isinstance(cell, Decimal):
        value: Decimal = cell
        within = currencies(cell.unit, within) if isinstance(cell, Priced) else within
    else:
        text, minus = MINUS.subn(r"\1", cell) if is_signed else (cell, 0)
        value, within = _written_amount(text, mark, within)
        value = -value if minus else value
    if not -LARGEST <= value <= LARGEST or (value < 0 and not is_signed):
        raise UnreadableError(_("is negative or too large."))
    return FLOAT_DIGITS.create_decimal(value), within


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that some amount, such as 12,50, proves to be in use."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    # One plain amount with a point proves as much as all of them.
    texts = {"1.00" if "." in text and PLAIN.fullmatch(text) else text for text in texts}
    return {next(iter(found)) for text in texts if len(found := _amounts(text)) == 1}


def _written_amount(text: str, mark: str, within: Currencies) -> tuple[Decimal, Currencies]:
    if mark != "," and PLAIN.fullmatch(text):
        return Decimal(text), within
    # With an exponent, it is exact only if its digits reach down to the cents.
    if (match := EXPONENT.fullmatch(text)) and len(match[1]) - int(match[2]) >= 2:
        return Decimal(text), within
    if not (readings := _amounts(text)):
        raise UnreadableError(_("is not an amount of 0 or more, such as 1234.50."))
    for unit in filter(None, PRICE.findall(text)[0][::2]):
        within = currencies(unit, within)
    if mark in readings or len(set(readings.values())) == 1:
        return readings.get(mark, next(iter(readings.values()))), within
    # 12,000 yen has no decimals, and 1.250 dinars has three.
    site = money.site_currency()
    decimals = set(map(money.decimals, within if within and site not in within else [site]))
    if decimals == {0}:
        return max(readings.values()), within
    if decimals == {3} and "." in text:
        return readings["."], within
    raise UnreadableError(
        _("could mean thousands or decimals. Write it with two decimals, as in 1234.00.")
    )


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
    if (match := SERIAL.fullmatch(text)) and int(match[1]) in SERIALS:
        return DAY_ZERO + timedelta(int(match[1]))
    if match := YEAR_FIRST.fullmatch(text):
        with suppress(ValueError):
            return date(*(int(part) for part in match.groups("") if part.isdigit()))
    words = " ".join(FILLER.sub(" ", text.lower()).split())
    for pattern in NAMED_MONTHS:
        with suppress(ValueError):
            return datetime.strptime(words, pattern).date()  # noqa: DTZ007 (a day has no zone)
    return None
