"""Finding tools by what they do: BM25 over names, descriptions and parameters."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

import snowballstemmer

from assistant.tools.tool import Json, Tool

# BM25's usual constants.
SATURATION, LENGTH_EFFECT = 1.2, 0.75
NAME_WEIGHT = 2
# What is acted on says more than what is done to it.
OPERATION_WEIGHT = 0.5
# For a tool that matches no word beyond those of one already found. Without this, the five tools
# of one kind of record would fill every place.
REPEAT_WEIGHT = 0.7
STOP_WORDS = frozenset(
    """a about after all am an and any are as at be been but by can could did do does for from had
    has have hi i if in is it its me my no not of on one or our please s so that the their them
    then there they this to up us use was we were what when where whether which who why will with
    would yet you your
    al con de del el en es esta este la las lo los mi mis para por que se su un una y ya""".split()  # noqa: SIM905
)
# Such a sentence names what other tools are for.
WHEN_NOT_TO_USE = re.compile(
    r"\b((do not|don.t|never|not to) (use|call)|not for|use (it |this )?only|only use)\b[^.]*",
    re.IGNORECASE,
)
# Every description has these, and they would hide a tool that is about returns.
HEADINGS = re.compile(r"(?<=\. )(Returns|Examples:) ")
ADDRESS = re.compile(r"[^\s@]@[^\s@]")
ID_PREFIX = re.compile(r"\b([a-z]{3,})[-_#]?\d")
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


def search(query: str, tools: Collection[Tool], *, limit: int) -> list[Tool]:
    """The tools that share a word with the query, best first."""
    listed = list(tools)
    # An id says what it is the id of: ORD-1042 looks for "order".
    prefixes = tuple(ID_PREFIX.findall(query.lower()))
    named = {term for tool in listed for term in terms(tool.name) if term.startswith(prefixes)}
    matches = _matches({*terms(query), *named}, list(map(_document, listed)))
    scores = {index: math.fsum(match.values()) for index, match in enumerate(matches) if match}
    found: list[Tool] = []
    while scores and len(found) < limit:
        best = max(scores, key=scores.__getitem__)
        found.append(listed[best])
        del scores[best]
        for index in scores:
            if matches[index].keys() <= matches[best].keys():
                scores[index] *= REPEAT_WEIGHT
    return found


def purpose(tool: Tool) -> str:
    """The description, without its headings or what it says the tool is not for."""
    return WHEN_NOT_TO_USE.sub("", HEADINGS.sub("", tool.description))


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


def fields(schema: Any, path: str = "") -> Iterator[tuple[str, Json]]:
    """Each field of a JSON Schema at any depth, with its dotted path."""
    if not isinstance(schema, dict):
        return
    for name, child in schema.get("properties", {}).items():
        yield path + name, child if isinstance(child, dict) else {}
        yield from fields(child, f"{path}{name}.")
    for name, child in schema.get("$defs", {}).items():
        yield from fields(child, f"{name}.")
    for child in [schema.get("items"), *schema.get("anyOf", [])]:
        yield from fields(child, path)


def _matches(wanted: set[str], documents: list[Counter[str]]) -> list[dict[str, float]]:
    """For each document, the score of each wanted term that it holds."""
    average = sum(document.total() for document in documents) / (len(documents) or 1)
    matches: list[dict[str, float]] = [{} for _ in documents]
    for term in wanted:
        holders = [index for index, document in enumerate(documents) if term in document]
        rarity = math.log(1 + (len(documents) - len(holders) + 0.5) / (len(holders) + 0.5))
        weight = rarity * (OPERATION_WEIGHT if term in OPERATIONS else 1)
        for index in holders:
            count, length = documents[index][term], documents[index].total() / average
            damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * length)
            matches[index][term] = weight * count / (count + damping)
    return matches


def _document(tool: Tool) -> Counter[str]:
    parameters = [
        f"{path} {field.get('description', '')} {field.get('enum', '')} {field.get('examples', '')}"
        for path, field in fields(tool.parameters)
    ]
    name = terms(tool.name) * NAME_WEIGHT
    return Counter(name + terms(purpose(tool)) + terms(" ".join(parameters)))
