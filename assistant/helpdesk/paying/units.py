"""Stripe counts in a currency's smallest unit, which is not always ISO 4217's."""

from decimal import Decimal

# ISK and UGX have no decimals either, but Stripe still counts them in hundredths.
NO_DECIMALS = {
    *("BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA"),
    *("PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"),
}
THREE_DECIMALS = {"BHD", "JOD", "KWD", "OMR", "TND"}


def step(currency: str) -> Decimal:
    """Every amount must be a multiple of this. A third decimal has to be 0."""
    return Decimal(1 if currency in {*NO_DECIMALS, "ISK", "UGX"} else "0.01")


def to_stripe(amount: Decimal, currency: str) -> int:
    if amount % step(currency):
        raise ValueError(f"Stripe cannot pay {amount} {currency}.")
    return int(amount.scaleb(_decimals(currency)))


def from_stripe(units: int, currency: str) -> Decimal:
    return Decimal(units).scaleb(-_decimals(currency))


def _decimals(currency: str) -> int:
    return 0 if currency in NO_DECIMALS else 3 if currency in THREE_DECIMALS else 2
