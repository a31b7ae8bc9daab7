"""Amounts in a currency, with the decimals that ISO 4217 gives it."""

from decimal import ROUND_HALF_UP, Decimal
from functools import cache

from django.conf import settings
from iso4217 import Currency

# Gold, and other codes that are not money, have no exponent.
DECIMALS = {each.code: each.exponent for each in Currency if each.exponent is not None}


def site_currency() -> str:
    return settings.SAYSO_CURRENCY


def is_currency(code: str) -> bool:
    return code in DECIMALS or code == site_currency()


def decimals(currency: str) -> int:
    return DECIMALS.get(currency, 2)


def rounded(amount: Decimal, currency: str) -> Decimal:
    return amount.quantize(_smallest(decimals(currency)), ROUND_HALF_UP)


def padded(amount: Decimal, places: int = 2) -> Decimal:
    """The same amount with that many decimals, or with more where it needs them."""
    short = amount.quantize(_smallest(places))
    return short if short == amount else amount.normalize()


def exact(amount: Decimal, currency: str) -> Decimal:
    """With its currency's decimals, but never rounded."""
    return padded(amount, decimals(currency))


def written(amount: Decimal, currency: str) -> str:
    """`19.90 USD`, `12000 JPY`, `1.250 KWD`."""
    return f"{exact(amount, currency):f} {currency}"


@cache
def _smallest(places: int) -> Decimal:
    return Decimal(1).scaleb(-places)
