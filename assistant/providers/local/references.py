"""Which of the records in a list a message means: "the oldest one", "the one that shipped"."""

import re
from typing import Any

from project.core.ranking import stems

Record = dict[str, Any]

OLDEST = re.compile(r"\b(oldest|earliest|m[aá]s (antigu|viej)[oa])\b", re.IGNORECASE)
NEWEST = re.compile(
    r"\b(newest|latest|most recent|last (one|\w+ I)|m[aá]s (reciente|nuev[oa])|[uú]ltim[oa])\b",
    re.IGNORECASE,
)


def meant(records: list[Record], message: str) -> list[Record]:
    """Those that share most words with it, or of those the oldest or the newest."""
    said = set(stems(message))
    shared = [len(said & _words(record)) for record in records]
    best = [each for each, count in zip(records, shared, strict=True) if count == max(shared)]
    dated = [(day, each) for each in best if (day := _date(each))]
    for sign, pick in ((OLDEST, min), (NEWEST, max)):
        if dated and sign.search(message):
            return [pick(dated, key=lambda pair: pair[0])[1]]
    return best


def _words(record: Record) -> set[str]:
    texts = (value for value in record.values() if isinstance(value, str))
    return {word for text in texts for word in stems(text) if not word.isdigit()}


def _date(record: Record) -> str | None:
    for value in record.values():
        if isinstance(value, str) and (day := re.match(r"\d{4}-\d\d-\d\d", value)):
            return day[0]
    return None
