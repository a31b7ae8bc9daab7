"""Geometry for charts, in percentages, so that a plain SVG fits any width with no script."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from django_stubs_ext import StrOrPromise

# Each series' tone and label, from the bottom up.
Series = Sequence[tuple[str, StrOrPromise]]


@dataclass(frozen=True)
class Block:
    tone: str
    y: str
    height: str


@dataclass(frozen=True)
class Column:
    day: date
    values: list[float]
    x: str
    width: str
    blocks: list[Block]


@dataclass(frozen=True)
class DailyChart:
    series: Series
    columns: list[Column]
    # From the top of the scale down to zero.
    ticks: list[float]


def daily(series: Series, values: Mapping[date, list[float]]) -> DailyChart:
    """Stacked columns, from each day's value for every series."""
    top = _round_up(max(map(sum, values.values())))
    slot = 1 / len(values)
    columns = []
    for number, (day, amounts) in enumerate(values.items()):
        blocks, filled = [], 0.0
        for (tone, _label), amount in zip(series, amounts, strict=True):
            if amount:
                filled += amount / top
                blocks.append(Block(tone, percent(1 - filled), percent(amount / top)))
        columns.append(
            Column(day, amounts, percent((number + 0.15) * slot), percent(0.7 * slot), blocks)
        )
    return DailyChart(series, columns, [top, top / 2, 0])


def percent(share: float) -> str:
    # Formatted here, since a template would write the locale's decimal comma.
    return f"{share * 100:.3f}%"


def _round_up(value: float) -> float:
    """A round top for the scale, whose half is round too."""
    if value <= 0:
        return 2
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (2, 4, 6, 8, 10) if step * power >= value)
