"""Matching a request's words to tools' words, by BM25.

This needs no Django, so the local model's process can use it too.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import snowballstemmer

# BM25's usual constants.
SATURATION, LENGTH_EFFECT = 1.2, 0.75
NAME_WEIGHT = 2
# What is acted on says more than what is done to it.
OPERATION_WEIGHT = 0.5
STOP_WORDS = frozenset(
    """a about after all am an and any are as at be been but by can could did do does for from had
    has have hi i if in is it its me my no not of on one or our please s so that the their them
    then there they this to up us use was we were what when where whether which who why will with
    would yet you your
    al con de del el en es esta este la las lo los mi mis para por que se su un una y ya""".split()  # noqa: SIM905
)
ADDRESS = re.compile(r"[^\s@]@[^\s@]")
# Tools' authors and models name the same few operations in many ways.
OPERATIONS = {
    "get": "check fetch look lookup read retrieve see show view",
    "create": "add make new",
    "update": "change edit modify",
    "delete": "remove",
    "search": "find",
    "list": "",
}


def _stems(words: list[str]) -> list[str]:
    # A stemmer has state, so threads cannot share one.
    return list(snowballstemmer.stemmer("english").stemWords(words))


SYNONYMS = {
    stem: usual for usual, words in OPERATIONS.items() for stem in _stems([usual, *words.split()])
}


@lru_cache(maxsize=4096)
def terms(text: str) -> tuple[str, ...]:
    """The stems of the words that carry meaning."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    letters = unicodedata.normalize("NFKD", spaced.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    found = re.findall(r"[^\W\d_]+", plain)
    words = [word for word in found if word not in STOP_WORDS]
    words += ["email"] * bool(ADDRESS.search(text))
    return tuple(SYNONYMS.get(stem, stem) for stem in _stems(words))


def document(name: str, *texts: str) -> Counter[str]:
    return Counter(terms(name) * NAME_WEIGHT + terms(" ".join(texts)))


def matches(wanted: Iterable[str], documents: Sequence[Counter[str]]) -> list[dict[str, float]]:
    """For each document, the score of each wanted term that it holds."""
    average = sum(document.total() for document in documents) / (len(documents) or 1)
    found: list[dict[str, float]] = [{} for _ in documents]
    for term in set(wanted):
        holders = [index for index, document in enumerate(documents) if term in document]
        rarity = math.log(1 + (len(documents) - len(holders) + 0.5) / (len(holders) + 0.5))
        weight = rarity * (OPERATION_WEIGHT if term in OPERATIONS else 1)
        for index in holders:
            count, length = documents[index][term], documents[index].total() / average
            damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * length)
            found[index][term] = weight * count / (count + damping)
    return found
