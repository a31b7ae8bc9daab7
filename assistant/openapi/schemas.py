"""A specification's schemas, as JSON Schema that stands alone."""

import re
from typing import Any

from assistant.openapi.specification import Specification, UnusableError, as_list, as_object
from assistant.providers.schemas import target
from assistant.remote.schemas import PATTERNS
from assistant.tools.tool import Json

TYPES = ["object", "array", "string", "integer", "number", "boolean", "null"]
NUMBER = (int, float)
# What is copied, if it has the right type. No `default` is: filled in, it would overwrite a
# field that an update leaves alone.
PLAIN: dict[str, Any] = {
    "description": str,
    "format": str,
    "enum": list,
    "const": object,
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], NUMBER),
    **dict.fromkeys(["minLength", "maxLength", "minItems", "maxItems"], int),
}
MOST_NODES = 3000


class TooLargeError(Exception):
    pass


class Converter:
    """References are written out, except those that recur. Below `depth`, only types are kept."""

    def __init__(self, specification: Specification, depth: int, *, is_terse: bool) -> None:
        self.specification, self.depth, self.is_terse = specification, depth, is_terse
        self.definitions: Json = {}
        self.names: dict[str, str] = {}
        self.nodes = 0

    def convert(self, node: Any, above: tuple[str, ...] = (), level: int = 0) -> Json:
        """`above` has the references that are being written out around this value."""
        return self._convert(node, above, (), level)

    def _convert(
        self, node: Any, above: tuple[str, ...], here: tuple[str, ...], level: int
    ) -> Json:
        self.nodes += 1
        if self.nodes > MOST_NODES:
            raise TooLargeError
        node = as_object(node)
        parts = [self._convert(part, above, here, level) for part in as_list(node.get("allOf"))]
        if isinstance(reference := node.get("$ref"), str):
            parts.append(self._follow(reference, above, here, level))
        own = self._keywords(node, level) | self._contents(node, (*above, *here), level)
        # As `anyOf` either way, since the alternatives of a real `oneOf` often overlap.
        if options := as_list(node.get("oneOf") or node.get("anyOf")):
            own["anyOf"] = [self._convert(option, above, here, level) for option in options]
        schema = _merged([*parts, own])
        return _or_null(schema) if node.get("nullable") or node.get("x-nullable") else schema

    def _follow(
        self, reference: str, above: tuple[str, ...], here: tuple[str, ...], level: int
    ) -> Json:
        if not reference.startswith("#"):
            # Left for `definitions.problem`, in case the argument is not offered anyway.
            return {"$ref": reference}
        # A kind that extends the union of all kinds: validation would never end.
        if reference in here:
            return {}
        if (found := target(reference, self.specification.document)) is None:
            raise UnusableError(f"Its reference {reference} leads nowhere.")
        if reference not in above or level > self.depth:
            return self._convert(found, above, (*here, reference), level)
        if reference not in self.names:
            name = re.sub(r"\W", "_", reference.rpartition("/")[2], flags=re.ASCII)
            self.names[reference] = name = f"{name}_{len(self.names) + 1}"
            self.definitions[name] = self._convert(found, (), (reference,), level)
        return {"$ref": f"#/$defs/{self.names[reference]}"}

    def _keywords(self, node: Json, level: int) -> Json:
        kept = {
            key: node[key] for key in PLAIN if key in node and isinstance(node[key], PLAIN[key])
        }
        if self.is_terse and level > 1:
            kept.pop("description", None)
        given = as_list(node.get("type")) or [node.get("type")]
        if types := [name for name in TYPES if name in given]:
            kept["type"] = types if len(types) > 1 else types[0]
        if "file" in given:
            kept["format"] = "binary"
        # One that only another language can read is left to the server.
        if isinstance(pattern := node.get("pattern"), str) and PATTERNS.conforms(pattern, "regex"):
            kept["pattern"] = pattern
        if node.get("readOnly") is True:
            kept["readOnly"] = True
        return kept

    def _contents(self, node: Json, above: tuple[str, ...], level: int) -> Json:
        if level > self.depth:
            return {}
        inside: Json = {}
        if fields := as_object(node.get("properties")):
            inside["properties"] = {n: self.convert(fields[n], above, level + 1) for n in fields}
        if required := [name for name in as_list(node.get("required")) if isinstance(name, str)]:
            inside["required"] = required
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                inside[key] = self.convert(node[key], above, level + 1)
            elif isinstance(node.get(key), bool):
                inside[key] = node[key]
        return inside


def writable(schema: Any) -> Any:
    """Without the fields that only the server sets."""
    if isinstance(schema, list):
        return list(map(writable, schema))
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if key != "readOnly"}
    for key in kept.keys() & {"items", "additionalProperties", "anyOf", "allOf"}:
        kept[key] = writable(kept[key])
    if fields := kept.get("properties"):
        theirs = {name for name, field in fields.items() if field.get("readOnly")}
        kept["properties"] = {name: writable(fields[name]) for name in fields if name not in theirs}
        if "required" in kept:
            kept["required"] = [name for name in kept["required"] if name not in theirs]
    return kept


def _merged(parts: list[Json]) -> Json:
    """One schema for an `allOf`, so that its fields can be arguments. The later part wins."""
    whole: Json = {}
    for part in parts:
        if whole.keys() & part.keys() & {"anyOf", "$ref"}:
            part = {"allOf": [part]}
        joined = whole | part
        if "properties" in whole and "properties" in part:
            old, new = whole["properties"], part["properties"]
            joined["properties"] = old | {n: _merged([old.get(n, {}), new[n]]) for n in new}
        if "allOf" in joined:
            joined["allOf"] = whole.get("allOf", []) + part.get("allOf", [])
        if "required" in joined:
            joined["required"] = [
                *dict.fromkeys(whole.get("required", []) + part.get("required", []))
            ]
        whole = joined
    return whole


def _or_null(schema: Json) -> Json:
    if schema.keys() & {"$ref", "anyOf", "allOf", "const"}:
        notes = {key: schema[key] for key in ("description", "readOnly") if key in schema}
        rest = {key: schema[key] for key in schema if key not in notes}
        return notes | {"anyOf": [rest, {"type": "null"}]}
    widened = dict(schema)
    if "type" in schema:
        widened["type"] = [*dict.fromkeys([*(as_list(schema["type"]) or [schema["type"]]), "null"])]
    if "enum" in schema and None not in schema["enum"]:
        widened["enum"] = [*schema["enum"], None]
    return widened
