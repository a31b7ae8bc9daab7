"""Matching a request's words to tools' words, for tool search and for the local model."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from project.core.ranking import rarity, stems, weight

NAME_WEIGHT = 2
# What is acted on says more than what is done to it.
OPERATION_WEIGHT = 0.5
# Requests and descriptions have these whatever the tool.
FILLER = {"after", "all", "hi", "no", "not", "one", "them", "then", "up", "use", "whether", "yet"}
# Names are written in camelCase too, and an id's digits say nothing of which tool it is for.
WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|\d")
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
SYNONYMS = {
    stem: usual for usual, words in OPERATIONS.items() for stem in stems(f"{usual} {words}")
}


@lru_cache(maxsize=4096)
def terms(text: str) -> tuple[str, ...]:
    found = stems(WORD_BREAK.sub(" ", text), ignoring=FILLER)
    found += ["email"] * bool(ADDRESS.search(text))
    return tuple(SYNONYMS.get(stem, stem) for stem in found)


def operation(name: str) -> str:
    """The first word of a tool's name, with "get" for "fetch" and the like."""
    return next(iter(terms(name)), "")


def document(name: str, *texts: str) -> Counter[str]:
    return Counter(terms(name) * NAME_WEIGHT + terms(" ".join(texts)))


def matches(wanted: Iterable[str], documents: Sequence[Counter[str]]) -> list[dict[str, float]]:
    """For each document, the score of each wanted term that it holds."""
    average = sum(document.total() for document in documents) / (len(documents) or 1)
    found: list[dict[str, float]] = [{} for _ in documents]
    for term in set(wanted):
        holders = {index: counts for index, counts in enumerate(documents) if term in counts}
        share = OPERATION_WEIGHT if term in OPERATIONS else 1
        worth = share * rarity(len(holders), len(documents))
        for index, counts in holders.items():
            found[index][term] = worth * weight(counts[term], counts.total() / average)
    return found
