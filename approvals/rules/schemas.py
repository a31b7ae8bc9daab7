"""Reading a tool's JSON Schema, through its alternatives and references."""

from collections import deque

from assistant.tools.tool import Json, Tool
from project.core.paths import Path
from project.core.text import scalars

NUMERIC = {"number", "integer"}


def options(schemas: list[object], definitions: Json) -> list[Json]:
    """These schemas, their alternatives and what they refer to. Another server's may be `true`."""
    found: list[Json] = []
    waiting = deque(schemas)
    while waiting:
        if isinstance(schema := waiting.popleft(), dict) and schema not in found:
            found.append(schema)
            waiting += [one for key in ("anyOf", "oneOf", "allOf") for one in schema.get(key, [])]
            waiting.append(definitions.get(schema.get("$ref", "").rpartition("/")[2]))
    return found


def argument_at(tool: Tool, path: Path) -> list[Json]:
    """The schemas that a value at this place in the arguments may follow."""
    shared = definitions_of(tool)
    found = options([tool.parameters], shared)
    for step in path:
        inner = [
            next(iter(schema.get("prefixItems", [])[step:]), schema.get("items"))
            if isinstance(step, int)
            else schema.get("properties", {}).get(step, schema.get("additionalProperties"))
            for schema in found
        ]
        found = options(inner, shared)
    return found


def definitions_of(tool: Tool) -> Json:
    return dict(tool.parameters.get("definitions", {}) | tool.parameters.get("$defs", {}))


def types(schemas: list[Json]) -> set[str]:
    return {name for schema in schemas for name in scalars(schema.get("type"))}
