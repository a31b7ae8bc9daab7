"""Rewrites a JSON Schema for a provider's strict mode, or says why that cannot be done.

A constraint that strict mode lacks moves into the description. The executor validates against
the original schema, so nothing is lost but the guarantee that the model's first try passes.
"""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import unquote

from pydantic_core import from_json, to_json

Schema = dict[str, Any]
Dialect = Literal["anthropic", "openai"]

SCHEMA_MAPS = {"properties", "$defs", "definitions", "patternProperties", "dependentSchemas"}
SCHEMA_LISTS = {"anyOf", "oneOf", "allOf", "prefixItems"}
SUBSCHEMAS = {"items", "additionalProperties", "not", "if", "then", "else", "contains"}
SUBSCHEMAS |= {"propertyNames", "unevaluatedProperties", "unevaluatedItems"}
BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
CONSTRAINTS = BOUNDS | {"minLength", "maxLength", "pattern", "format", "default", "examples"}
CONSTRAINTS |= {"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"}
PLAIN = {"type", "enum", "const", "required", "description", "title", "$ref", "dependentRequired"}
STANDARD = SCHEMA_MAPS | SCHEMA_LISTS | SUBSCHEMAS | CONSTRAINTS | PLAIN
STRUCTURE = {"properties", "$defs", "anyOf", "items", "additionalProperties"}
UNSUPPORTED = (SCHEMA_MAPS | SCHEMA_LISTS | SUBSCHEMAS | {"dependentRequired"}) - STRUCTURE
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
# Lookarounds, backreferences and Unicode classes.
NOT_IN_A_GRAMMAR = re.compile(r"\(\?<?[=!]|\\[1-9pP]")

NULL_IS_A_VALUE = "is optional, and null does not mean that it was left out"

# Anthropic's caps hold for all of a request's strict schemas together.
MAX_STRICT_TOOLS, MAX_OPTIONAL, MAX_UNIONS = 20, 24, 16
# OpenAI's hold for each schema.
MAX_PROPERTIES, MAX_DEPTH, MAX_ENUM_VALUES = 5000, 10, 1000
# Ours: a few nested references can stand for millions of nodes.
MAX_NODES = 20_000


@dataclass
class Prepared:
    """Shared between requests: read it, never change it."""

    # Without the keywords that JSON Schema does not define, which some models refuse.
    standard: Schema
    strict: Schema = field(default_factory=dict)
    # Why `strict` is empty, if it is.
    problem: str = ""
    optional: int = 0
    unions: int = 0

    @property
    def best(self) -> Schema:
        return self.strict or self.standard


def prepare(schema: Schema, dialect: Dialect, *, arguments: bool = True) -> Prepared:
    """With `arguments`, a null may stand for an optional top-level field that is left out."""
    return _prepare(to_json(schema), dialect, arguments)


@lru_cache(maxsize=1024)
def _prepare(text: bytes, dialect: Dialect, arguments: bool) -> Prepared:
    schema = standard(from_json(text))
    rewriter = _Rewriter(schema, dialect, arguments)
    try:
        strict = rewriter.run()
    except _NotStrictError as error:
        return Prepared(schema, problem=str(error))
    return Prepared(schema, strict, optional=rewriter.optional, unions=rewriter.unions)


def standard(schema: Schema) -> Schema:
    """Every API wants an object at the root, where a recursive model has only a reference."""
    root: Schema = _standard(schema)
    if isinstance(definition := target(root.get("$ref", ""), root), dict):
        root = definition | {key: value for key, value in root.items() if key != "$ref"}
    if root.setdefault("type", "object") == "object" and "properties" not in root:
        # It names no fields, so it takes any.
        root["properties"] = {}
        root.setdefault("additionalProperties", True)
    return root


def takes_null(node: Any, root: Schema, depth: int = MAX_DEPTH) -> bool:
    if not (isinstance(node, dict) and depth):
        return node is True
    groups = [node[key] for key in ("anyOf", "oneOf") if key in node]
    groups += [[part] for part in node.get("allOf", ())]
    groups += [[target(node["$ref"], root)]] if "$ref" in node else []
    return (
        "null" in (_types(node) or ["null"])
        and None in node.get("enum", [node.get("const")])
        and all(any(takes_null(one, root, depth - 1) for one in group) for group in groups)
    )


def without_stray_nulls(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Leave out each optional argument that is null and cannot be."""
    fields, required = schema.get("properties", {}), schema.get("required", ())
    optional = fields.keys() - set(required)
    return {
        name: value
        for name, value in arguments.items()
        if value is not None or name not in optional or takes_null(fields[name], schema)
    }


def target(reference: str, root: Schema) -> Any:
    """What a reference such as #/$defs/name points to, or None."""
    start, *steps = unquote(reference).split("/")
    found: Any = root if start == "#" else None
    for step in steps:
        if isinstance(found, list):
            found = {str(index): item for index, item in enumerate(found)}
        key = step.replace("~1", "/").replace("~0", "~")
        found = found.get(key) if isinstance(found, dict) else None
    return found


def _standard(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_standard(child) for child in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if key in STANDARD}
    if isinstance(kept.get("items"), list):
        # A tuple, as drafts before 2020 wrote one.
        kept["prefixItems"], kept["items"] = kept["items"], schema.get("additionalItems", {})
    for key, value in kept.items():
        if key in SCHEMA_MAPS:
            kept[key] = {name: _standard(child) for name, child in value.items()}
        elif key in SCHEMA_LISTS or key in SUBSCHEMAS:
            kept[key] = _standard(value)
    return kept


class _NotStrictError(Exception):
    def __init__(self, path: tuple[str, ...], problem: str) -> None:
        super().__init__(f"{'.'.join(path) or 'the schema'} {problem}")


class _Rewriter:
    def __init__(self, root: Schema, dialect: Dialect, arguments: bool) -> None:
        self.root = root
        self.openai = dialect == "openai"
        self.arguments = arguments
        self.nodes = self.optional = self.unions = self.properties = self.enum_values = 0
        # The references being written out, and the definitions that recursion still needs.
        self.trail: list[str] = []
        self.recursive: list[str] = []

    def run(self) -> Schema:
        if self.root["type"] != "object" or "anyOf" in self.root:
            raise _NotStrictError((), "is not a single object")
        strict = self.rewrite(self.root, ())
        for name in self.recursive:
            definition = self.follow({"$ref": f"#/$defs/{name}"}, (name,))
            strict.setdefault("$defs", {})[name] = definition
        if not self.openai and self.optional > MAX_OPTIONAL:
            raise _NotStrictError((), f"has more than {MAX_OPTIONAL} optional fields")
        if not self.openai and self.unions > MAX_UNIONS:
            raise _NotStrictError((), f"has more than {MAX_UNIONS} fields of several types")
        return strict

    def rewrite(self, node: Any, path: tuple[str, ...]) -> Schema:
        if isinstance(node, dict) and (unsupported := sorted(node.keys() & UNSUPPORTED)):
            raise _NotStrictError(path, f"uses {unsupported[0]}")
        if not isinstance(node, dict) or not node.keys() & {"type", "anyOf", "$ref"}:
            raise _NotStrictError(path, "has no type")
        self.nodes += 1
        if self.nodes > MAX_NODES:
            raise _NotStrictError((), "is too large once its references are written out")
        if "$ref" in node:
            return self.follow(node, path)
        self.enum_values += len(node.get("enum", ()))
        if self.openai and self.enum_values > MAX_ENUM_VALUES:
            raise _NotStrictError((), f"has more than {MAX_ENUM_VALUES} enum values")
        moved = {k: v for k, v in node.items() if k in CONSTRAINTS and not self.enforces(k, v)}
        strict = {k: v for k, v in node.items() if k not in moved and k not in STRUCTURE}
        if noted := {key: value for key, value in moved.items() if value is not None}:
            note = json.dumps(noted, ensure_ascii=False)
            strict["description"] = f"{node.get('description', '')} {note}".strip()
        if not self.openai and node.keys() & {"enum", "const"}:
            # The values say it all, and Anthropic's own SDK leaves the type out too.
            strict.pop("type", None)
        if "anyOf" in node:
            strict["anyOf"] = [self.rewrite(branch, path) for branch in node["anyOf"]]
        if "array" in _types(node):
            strict["items"] = self.rewrite(node.get("items"), (*path[:-1], f"{path[-1]}[]"))
        if "object" in _types(node):
            strict |= self.close(node, path)
        return strict

    def follow(self, node: Schema, path: tuple[str, ...]) -> Schema:
        """Write a definition out in place, since a reference may have no description."""
        name = node["$ref"].removeprefix("#/$defs/")
        if name not in self.root.get("$defs", ()):
            raise _NotStrictError(path, "refers to something outside $defs")
        if not isinstance(self.root["$defs"][name], dict):
            raise _NotStrictError(path, "has no type")
        if name in self.trail:
            if not self.openai:
                raise _NotStrictError(path, "is recursive")
            if name not in self.recursive:
                self.recursive.append(name)
            return {"$ref": node["$ref"]}
        self.trail.append(name)
        siblings = {key: value for key, value in node.items() if key != "$ref"}
        strict = self.rewrite(self.root["$defs"][name] | siblings, path)
        self.trail.pop()
        return strict

    def close(self, node: Schema, path: tuple[str, ...]) -> Schema:
        fields = node.get("properties", {})
        if node.get("additionalProperties", bool(path) and not fields) is not False:
            raise _NotStrictError(path, "allows fields of any name")
        self.properties += len(fields)
        if self.properties > MAX_PROPERTIES:
            raise _NotStrictError((), f"has more than {MAX_PROPERTIES} fields")
        if self.openai and len(path) >= MAX_DEPTH:
            raise _NotStrictError(path, f"is more than {MAX_DEPTH} levels deep")
        properties, required = {}, []
        for name, child in fields.items():
            strict = self.rewrite(child, (*path, name))
            if name in node.get("required", ()):
                required.append(name)
            elif self.openai:
                strict = self.make_required(strict, child, (*path, name))
                required.append(name)
            else:
                self.optional += 1
            self.unions += "anyOf" in strict or len(_types(strict)) > 1
            properties[name] = strict
        return {"properties": properties, "required": required, "additionalProperties": False}

    def make_required(self, strict: Schema, original: Schema, path: tuple[str, ...]) -> Schema:
        """OpenAI has no optional fields, so the model needs a value that means "left out"."""
        if takes_null(original, self.root):
            if self.arguments and original.get("default", ...) is not None:
                raise _NotStrictError(path, NULL_IS_A_VALUE)
            return strict
        if self.arguments and len(path) == 1:
            notes = {key: strict.pop(key) for key in ("title", "description") if key in strict}
            return notes | {"anyOf": [*strict.get("anyOf", [strict]), {"type": "null"}]}
        if "default" in original:
            return strict
        raise _NotStrictError(path, "is optional, but has no default and cannot be null")

    def enforces(self, keyword: str, value: Any) -> bool:
        if keyword == "format":
            return value in FORMATS
        if not self.openai:
            return keyword == "minItems" and value <= 1
        if keyword == "pattern":
            return not NOT_IN_A_GRAMMAR.search(value)
        return keyword in BOUNDS or keyword in ("minItems", "maxItems")


def _types(node: Schema) -> list[str]:
    types = node.get("type", [])
    return [types] if isinstance(types, str) else types
