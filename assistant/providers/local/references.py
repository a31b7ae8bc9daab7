"""Which of the records in a list a message means: "the oldest one", "the one that shipped"."""

import re
from typing import Any

from assistant.providers.local.figures import ISO_DAY, numbers, sum_in
from project.core.ranking import stems

Record = dict[str, Any]

THAT_ONE = re.compile(r"\b(that|this|its?|es[eao]|est[eao])\b", re.IGNORECASE)


def _day(record: Record) -> str | None:
    return next((day[0] for day in map(ISO_DAY.match, _texts(record)) if day), None)


def _price(record: Record) -> float | None:
    prices = (sum_in(text, needs_currency=True) for text in _texts(record))
    return next((price for price in prices if price is not None), None)


EXTREMES: list[tuple[str, Any, Any]] = [
    (r"oldest|earliest|m[aá]s (antigu|viej)[oa]", min, _day),
    (r"newest|latest|most recent|last (one|\w+ I)|m[aá]s (reciente|nuev[oa])", max, _day),
    (r"[uú]ltim[oa]", max, _day),
    (r"cheapest|least expensive|m[aá]s barat[oa]", min, _price),
    (r"dearest|priciest|biggest|most expensive|m[aá]s car[oa]", max, _price),
]


def meant(records: list[Record], message: str) -> list[Record]:
    """Those that share most with it, or of those the oldest, newest, cheapest or dearest."""
    said, figures = set(stems(message)), numbers(message)
    shared = [len(said & _words(each)) + (_price(each) in figures) for each in records]
    best = [each for each, count in zip(records, shared, strict=True) if count == max(shared)]
    for sign, pick, measure in EXTREMES:
        measured = [each for each in best if measure(each) is not None]
        if measured and re.search(rf"\b({sign})\b", message, re.IGNORECASE):
            return [pick(measured, key=measure)]
    return best


def _texts(record: Record) -> list[str]:
    return [value for value in record.values() if isinstance(value, str)]


def _words(record: Record) -> set[str]:
    return {word for text in _texts(record) for word in stems(text) if not word.isdigit()}
