"""Finding tools by what they do: BM25 over names, descriptions and parameters."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from assistant.providers import tool_words
from assistant.providers.tool_words import terms
from assistant.tools.tool import Json, Tool

# For a tool that matches no word beyond those of one already found. Without this, the five tools
# of one kind of record would fill every place.
REPEAT_WEIGHT = 0.7
# Such a sentence names what other tools are for.
WHEN_NOT_TO_USE = re.compile(
    r"\b((do not|don.t|never|not to) (use|call)|not for|use (it |this )?only|only use)\b[^.]*",
    re.IGNORECASE,
)
# Every description has these, and they would hide a tool that is about returns.
HEADINGS = re.compile(r"(?<=\. )(Returns|Examples:) ")
ID_PREFIX = re.compile(r"\b([a-z]{3,})[-_#]?\d")


def search(query: str, tools: Collection[Tool], *, limit: int) -> list[Tool]:
    """The tools that share a word with the query, best first."""
    listed = list(tools)
    # An id says what it is the id of: ORD-1042 looks for "order".
    prefixes = tuple(ID_PREFIX.findall(query.lower()))
    named = {term for tool in listed for term in terms(tool.name) if term.startswith(prefixes)}
    matches = tool_words.matches([*terms(query), *named], list(map(_document, listed)))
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
    return tool_words.document(tool.name, purpose(tool), *parameters)
