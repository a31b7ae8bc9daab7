"""Text as stems, and the two halves of BM25, whose product scores a stem in a document.

This needs no Django, so the local model's process can use it too. Articles store their stems and
weights: a change here needs a migration that rebuilds them.
"""

import math
import re
import unicodedata
from collections.abc import Container
from functools import lru_cache

import snowballstemmer

# BM25's usual constants.
SATURATION, LENGTH_EFFECT = 1.2, 0.75
MAX_STEM_LENGTH = 40
STOP_WORDS = frozenset(
    """a about am an and any are as at be been but by can could did do does for from had has have i
    if in is it its me my of on or our please s so that the their there they this to us was we were
    what when where which who why will with would you your
    al con de del el en es esta este la las lo los mi mis para por que se su un una y ya""".split()  # noqa: SIM905
)


def stems(text: str, *, ignoring: Container[str] = ()) -> list[str]:
    """Of the words and numbers that carry meaning, without case or accents."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    words = re.findall(r"[^\W_]+", plain)
    kept = (word for word in words if word not in STOP_WORDS and word not in ignoring)
    return [_stem(word[:MAX_STEM_LENGTH]) for word in kept]


def rarity(holders: int, documents: int) -> float:
    return math.log((documents + 1) / (holders + 0.5))


def weight(count: int, relative_length: float) -> float:
    """How much a document is about a stem that it has `count` times, from 0 to 1."""
    return count / (count + SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * relative_length))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
