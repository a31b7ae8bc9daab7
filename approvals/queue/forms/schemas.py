"""Reading a JSON Schema, whoever wrote it, for what may stand in one place."""

from functools import reduce
from itertools import islice, product
from typing import Any

from assistant.providers.schemas import target
from assistant.tools.tool import Json

TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
TYPES |= {dict: "object", list: "array"}
# Keywords that give a type away, where a schema does not state it.
IMPLIED = {"properties": "object", "items": "array", "prefixItems": "array"}
# The fields of a list's first row that every other row is offered.
MOST_COPIED = 20


def options(schema: Any, root: Json, depth: int = 8) -> list[Json]:
    """The alternatives that a schema allows, with references followed. {} allows anything."""
    if not isinstance(schema, dict) or not depth:
        return [{}]
    own = dict(schema)
    parts = [*own.pop("allOf", [])]
    if reference := own.pop("$ref", None):
        parts.append(target(reference, root))
    demands = [options(part, root, depth - 1) for part in parts]
    if either := own.pop("anyOf", None) or own.pop("oneOf", None):
        # Each alternative keeps its own title, by which Pydantic's errors name it.
        own.pop("title", None)
        demands.append([option for part in either for option in options(part, root, depth - 1)])
    kinds: Any = own.get("type") or next((IMPLIED[word] for word in IMPLIED if word in own), [])
    if kinds:
        demands.append([{"type": kind} for kind in ([kinds] if isinstance(kinds, str) else kinds)])
    own.pop("type", None)
    return [reduce(_both, [*reversed(chosen), own], {}) for chosen in product(*demands)]


def listed(option: Json) -> list[Any]:
    """Every value that it allows, where they can be listed."""
    if "const" in option:
        return [option["const"]]
    return list(option.get("enum", [True, False] if option.get("type") == "boolean" else []))


def like(value: Any) -> Json:
    """For a place of which the schema says nothing: anything, but at first what `value` is."""
    if value is None:
        return {}
    guess: Json = {"type": TYPES[type(value)]}
    if isinstance(value, dict):
        guess["properties"] = {
            name: like(item) for name, item in islice(value.items(), MOST_COPIED)
        }
        guess["additionalProperties"] = True
    elif isinstance(value, list) and value:
        guess["items"] = like(value[0])
    return {"anyOf": [guess, {}]}


def row(schema: Json, index: int, otherwise: Json) -> Any:
    if index < len(fixed := fixed_rows(schema)):
        return fixed[index]
    items = schema.get("items")
    return items if items and isinstance(items, dict) else otherwise


def fixed_rows(schema: Json) -> list[Any]:
    """A tuple's places, which older drafts list as `items`."""
    places = schema.get("prefixItems", schema.get("items"))
    return places if isinstance(places, list) else []


def variant(variants: list[Json], value: Json, root: Json) -> Json:
    """The kind of object that `value` is. A field that tells them apart offers each kind."""
    if len(variants) == 1:
        return variants[0]
    fields = [each.get("properties", {}) for each in variants]
    shared = {
        name: {"anyOf": [own[name] for own in fields if name in own]}
        for names in fields
        for name in names
    }
    if not value:
        return {"type": "object", "properties": shared}
    tags = {name: field for name, field in shared.items() if _values(field, root)}

    def fit(candidate: Json) -> tuple[int, int]:
        own = candidate.get("properties", {})
        agreed = [n for n in tags.keys() & own.keys() if value.get(n) in _values(own[n], root)]
        return len(agreed), -len(own.keys() ^ value.keys())

    best = max(variants, key=fit)
    return best | {"properties": {n: tags.get(n, f) for n, f in best.get("properties", {}).items()}}


def _values(schema: Any, root: Json) -> list[Any]:
    each = [listed(option) for option in options(schema, root)]
    return [value for values in each for value in values] if all(each) else []


def _both(first: Json, second: Json) -> Json:
    both = first | second
    if "properties" in both:
        both["properties"] = first.get("properties", {}) | second.get("properties", {})
    if "required" in both:
        both["required"] = [*first.get("required", []), *second.get("required", [])]
    return both
