"""Faults in tool definitions that make a model choose or call them badly."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations
from typing import NamedTuple

from assistant.providers.output_limit import USUAL_BYTES_PER_TOKEN
from assistant.providers.schemas import NULL_IS_A_VALUE, prepare
from assistant.providers.tool_words import terms
from assistant.tools import large_catalogue
from assistant.tools.search import WHEN_NOT_TO_USE, fields, purpose
from assistant.tools.tool import Json, Tool
from project.core.text import json_text

VAGUE = re.compile(r"arg\d*|args|data|id|info|input|obj|options|param\d*|params|payload|value|.")
IDENTITY = re.compile(
    r"(user|customer|tenant|account|requester|caller|actor)(id|uuid|name|email)?|actingas|onbehalfof"
)
# The share of two tools' words that both have.
OVERLAP = 0.6


class Finding(NamedTuple):
    tool: str
    problem: str


def tokens(tool: Tool) -> int:
    """An estimate of what the definition adds to each request; every model counts differently."""
    return len(json_text(large_catalogue.definition(tool)).encode()) // USUAL_BYTES_PER_TOKEN


def findings(tools: Collection[Tool]) -> list[Finding]:
    own = [Finding(tool.name, problem) for tool in tools for problem in _problems(tool)]
    return sorted([*own, *_overlaps(tools)], key=lambda finding: finding.tool)


def _problems(tool: Tool) -> Iterator[str]:
    if not WHEN_NOT_TO_USE.search(tool.description):
        yield 'The description does not say when not to use it. Add "Do not use …".'
    for path, field in fields(tool.parameters):
        yield from _field_problems(path, field, tool.parameters.get("$defs", {}))
    if problem := prepare(tool.parameters, "anthropic").problem:
        yield f"Anthropic's strict mode refuses the schema: {problem}."
    # A null that means something is no fault of the tool's. It is just not sent as strict.
    if (problem := prepare(tool.parameters, "openai").problem) and NULL_IS_A_VALUE not in problem:
        yield f"OpenAI's strict mode refuses the schema: {problem}."


def _field_problems(path: str, field: Json, definitions: Json) -> Iterator[str]:
    name = path.rpartition(".")[2]
    letters = re.sub(r"[\W_]", "", name.lower())
    referred = definitions.get(field.get("$ref", "").removeprefix("#/$defs/"))
    description = ((referred if isinstance(referred, dict) else {}) | field).get("description")
    if not description:
        yield f"The parameter {path} has no description."
    elif set(terms(description)) <= set(terms(name)) and not field.keys() & {"enum", "examples"}:
        yield f"The parameter {path} is vague: its description only repeats its name."
    if VAGUE.fullmatch(letters):
        yield f"The parameter {path} is vague: name it for what it holds."
    if IDENTITY.fullmatch(letters):
        yield f"The parameter {path} lets the model say who is acting. Use context.user."


def _overlaps(tools: Collection[Tool]) -> Iterator[Finding]:
    words = {tool.name: set(terms(f"{tool.name} {purpose(tool)}")) for tool in tools}
    for one, other in combinations(tools, 2):
        ours, theirs = words[one.name], words[other.name]
        is_alike = len(ours & theirs) >= OVERLAP * len(ours | theirs)
        if is_alike and not (_mentions(one, other) or _mentions(other, one)):
            advice = "Merge them, or have one name the other and say when to use it."
            yield Finding(one.name, f"It overlaps with {other.name}. {advice}")


def _mentions(tool: Tool, other: Tool) -> bool:
    return other.name in re.findall(r"[\w-]+", tool.description)
