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
NAME_WEIGHT = 3
STOP_WORDS = frozenset(
    """a about after all am an and any are as at be been but by can could did do does for from had
    has have hi how i if in is it its me my no not of on one or our please s so that the their them
    then there they this to up us use was we were what when where whether which who why will with
    would yet you your""".split()  # noqa: SIM905
)
# Such a sentence names what other tools are for.
WHEN_NOT_TO_USE = re.compile(
    r"\b((do not|don.t|never|not to) (use|call)|not for|use (it |this )?only|only use)\b[^.]*",
    re.IGNORECASE,
)
ADDRESS = re.compile(r"[^\s@]@[^\s@]")
ID_PREFIX = re.compile(r"\b([a-z]{3,})[-_#]?\d")
# Tools' authors and models name the same few operations in many ways.
OPERATIONS = {
    "get": "check fetch look lookup read retrieve see show view",
    "create": "add make new",
    "update": "change edit modify",
    "delete": "remove",
    "search": "find",
}
SYNONYMS = {word: usual for usual, words in OPERATIONS.items() for word in words.split()}


def search(query: str, tools: Collection[Tool], *, limit: int) -> list[Tool]:
    """The tools that share a word with the query, best first."""
    documents = [_document(tool) for tool in tools]
    average = sum(document.total() for document in documents) / (len(documents) or 1)
    scores = [0.0] * len(documents)
    # An id says what it is the id of: ORD-1042 looks for "order".
    prefixes = tuple(ID_PREFIX.findall(query.lower()))
    named = {term for tool in tools for term in terms(tool.name) if term.startswith(prefixes)}
    for term in {*terms(query), *named}:
        holders = [index for index, document in enumerate(documents) if term in document]
        rarity = math.log(1 + (len(documents) - len(holders) + 0.5) / (len(holders) + 0.5))
        for index in holders:
            count, length = documents[index][term], documents[index].total() / average
            damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * length)
            scores[index] += rarity * count / (count + damping)
    ranked = sorted(zip(scores, tools, strict=True), key=lambda pair: -round(pair[0], 9))
    return [tool for score, tool in ranked[:limit] if score]


def purpose(tool: Tool) -> str:
    """The description, without what it says the tool is not for."""
    return WHEN_NOT_TO_USE.sub("", tool.description)


@lru_cache(maxsize=4096)
def terms(text: str) -> tuple[str, ...]:
    """The stems of the words that carry meaning."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    letters = unicodedata.normalize("NFKD", spaced.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    found = re.findall(r"[^\W\d_]+", plain)
    words = [SYNONYMS.get(word, word) for word in found if word not in STOP_WORDS]
    words += ["email"] * bool(ADDRESS.search(text))
    return tuple(snowballstemmer.stemmer("english").stemWords(words))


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


def _document(tool: Tool) -> Counter[str]:
    parameters = [
        f"{path} {field.get('description', '')} {field.get('enum', '')} {field.get('examples', '')}"
        for path, field in fields(tool.parameters)
    ]
    name = terms(tool.name) * NAME_WEIGHT
    return Counter(name + terms(purpose(tool)) + terms(" ".join(parameters)))
