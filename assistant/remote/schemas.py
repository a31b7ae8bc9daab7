"""A server's JSON Schema, of whichever draft, as providers, forms and validation can read it."""

from collections.abc import Iterator
from copy import deepcopy
from decimal import Decimal
from functools import cache, reduce
from operator import getitem
from typing import Any

import regex
from jsonschema import Draft202012Validator as Latest
from jsonschema import FormatChecker, ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry

from assistant.providers.schemas import SCHEMA_LISTS, SCHEMA_MAPS, SUBSCHEMAS, target
from assistant.tools.tool import Json

DEFINITIONS = {"$defs", "definitions"}
BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
# Patterns are read by `regex`, since `re` lacks JavaScript's \p{L} and (?<name>…).
PATTERNS = FormatChecker([])
PATTERNS.checks("regex", regex.error)(lambda text: bool(regex.compile(str(text))))


def modern(schema: Json) -> Json:
    """In the latest draft's words, as providers read it. Digests cover it, so no more changes."""
    root = deepcopy(schema)
    if not refers_outside(schema):
        for node in _nodes(root):
            for key in _outside(node):
                del node[key]
    for node in _nodes(root):
        if isinstance(node.get("items"), list):
            if places := node.pop("items"):
                node["prefixItems"] = places
            if "additionalItems" in node:
                node["items"] = node.pop("additionalItems")
        for exclusive, bound in BOUNDS.items():
            if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
                node[exclusive] = node.pop(bound)
        if isinstance(reference := node.get("$ref"), str):
            node["$ref"] = _moved(reference, schema)
    return root


def refers_outside(schema: Json) -> bool:
    """Whether validation could need another document. A definition that nothing uses cannot."""
    used = list(_nodes(schema, skipped=DEFINITIONS))
    for node in used:
        if _outside(node):
            return True
        for reference in _references(node).values():
            found = target(reference, schema)
            # Only a plain pointer is followed. Any other reference may lead anywhere.
            is_plain = found is not None and not any("$id" in one for one in used[1:])
            reached = _nodes(found, skipped=DEFINITIONS) if is_plain else _nodes(schema)
            used += [one for one in reached if one not in used]
    return False


def is_valid(schema: Json) -> bool:
    return Latest(Latest.META_SCHEMA, format_checker=PATTERNS).is_valid(schema)


def checker(schema: Json, *, exact_integers: bool = False) -> Validator:
    """For a `modern` schema. With `exact_integers`, 42.0 is not an integer."""
    draft = _extended(validator_for(schema, Latest), exact_integers)
    # A reference to a root that names its draft would bring the library's own class back.
    unnamed = {key: value for key, value in schema.items() if key != "$schema"}
    # An empty registry, since the default one fetches a remote $ref.
    return draft(unnamed, registry=Registry())


def with_integers(schema: Json, arguments: Json) -> Json:
    """With 42 for 42.0 wherever only an integer will do, since typed servers refuse the latter."""
    exact: Any = deepcopy(arguments)
    faults = list(checker(schema, exact_integers=True).iter_errors(arguments))
    for fault in faults:
        faults += fault.context
        number = fault.instance
        is_whole = isinstance(number, float) and number.is_integer()
        if is_whole and fault.validator == "type" and "integer" in str(fault.validator_value):
            *above, key = fault.absolute_path
            # By its digits as shown, which a large float's binary value does not match.
            reduce(getitem, above, exact)[key] = int(Decimal(str(number)))
    return dict(exact)


@cache
def _extended(draft: type[Validator], exact_integers: bool) -> type[Validator]:
    rewritten = ["items", "prefixItems", "unevaluatedItems", *BOUNDS, *BOUNDS.values()]
    keywords = {name: Latest.VALIDATORS[name] for name in rewritten} | {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
    }
    types = Latest.TYPE_CHECKER
    if exact_integers:
        types = types.redefine("integer", lambda _, value: type(value) is int)
    extended: type[Validator] = extend(draft, keywords, type_checker=types)  # type: ignore[no-untyped-call]
    return extended


def _pattern(validator: Any, pattern: str, value: Any, schema: Json) -> Iterator[ValidationError]:
    if isinstance(value, str) and not regex.search(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Json, value: Any, schema: Json) -> Iterator[Any]:
    for pattern, inner in patterns.items():
        for name in _matching(pattern, value):
            yield from validator.descend(value[name], inner, path=name, schema_path=pattern)


def _additional_properties(validator: Any, others: Any, value: Any, schema: Json) -> Any:
    matched = [
        name for one in schema.get("patternProperties", {}) for name in _matching(one, value)
    ]
    known = {"properties": schema.get("properties", {}) | dict.fromkeys(matched)}
    return Latest.VALIDATORS["additionalProperties"](validator, others, value, known)


def _matching(pattern: str, value: Any) -> list[str]:
    return [key for key in value if regex.search(pattern, key)] if isinstance(value, dict) else []


def _nodes(schema: Any, skipped: set[str] | None = None) -> Iterator[Json]:
    """It and the schemas in it, but not its data: an example may hold a "$ref" too."""
    if isinstance(schema, list):
        for child in schema:
            yield from _nodes(child, skipped)
    elif isinstance(schema, dict):
        yield schema
        for key in schema.keys() - (skipped or set()):
            if key in SCHEMA_MAPS | {"dependencies"} and isinstance(schema[key], dict):
                yield from _nodes(list(schema[key].values()), skipped)
            elif key in SCHEMA_LISTS | SUBSCHEMAS | {"additionalItems"}:
                yield from _nodes(schema[key], skipped)


def _references(node: Json) -> dict[str, str]:
    return {key: node[key] for key in ("$ref", "$dynamicRef") if isinstance(node.get(key), str)}


def _outside(node: Json) -> list[str]:
    return [key for key, reference in _references(node).items() if not reference.startswith("#")]


def _moved(reference: str, original: Json) -> str:
    """A reference into a tuple follows the tuple's new keywords."""
    steps = reference.split("/")
    moved = list(steps)
    for index, step in enumerate(steps):
        if step in ("items", "additionalItems"):
            is_tuple = isinstance(target("/".join([*steps[:index], "items"]), original), list)
            if is_tuple:
                moved[index] = "prefixItems" if step == "items" else "items"
    return "/".join(moved)
