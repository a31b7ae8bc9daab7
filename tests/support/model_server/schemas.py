"""The rules for strict schemas, written apart from the code that has to meet them."""

import re

from tests.support.model_server.seen import require

NUMERIC_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}


def walk(schema, depth=0):
    """Yield each subschema with the number of objects around it."""
    if not isinstance(schema, dict):
        return
    yield schema, depth
    for child in schema.get("properties", {}).values():
        yield from walk(child, depth + 1)
    branches = [child for key in ("anyOf", "oneOf", "allOf") for child in schema.get(key, ())]
    for child in (*branches, *schema.get("$defs", {}).values(), schema.get("items")):
        yield from walk(child, depth)


def check_openai_strict(schema):
    require(schema.get("type") == "object" and "anyOf" not in schema, "The root must be an object.")
    properties = enum_values = 0
    for node, depth in walk(schema):
        banned = node.keys() & {"oneOf", "allOf", "not", "if", "patternProperties", "uniqueItems"}
        require(not banned, f"Invalid schema: {sorted(banned)} is not permitted.")
        require(node.keys() & {"type", "anyOf", "$ref"}, "Schema must have a 'type' key.")
        require("$ref" not in node or len(node) == 1, "$ref cannot have keywords.")
        require(not re.search(r"\(\?<?[=!]", node.get("pattern", "")), "Lookaround is unsupported.")
        require(depth <= 10, "Too many levels of nesting.")
        if node.get("type") == "object":
            names = set(node.get("properties", ()))
            require(node.get("additionalProperties") is False, "additionalProperties must be false")
            require(set(node.get("required", ())) == names, "'required' must list every property.")
            properties += len(names)
        enum_values += len(node.get("enum", ()))
    require(properties <= 5000 and enum_values <= 1000, "The schema is too large.")


def check_anthropic_strict(schemas):
    optional = unions = 0
    for schema in schemas:
        _refuse_recursion(schema, schema, ())
        for node, _ in walk(schema):
            banned = node.keys() & {"oneOf", "not", *NUMERIC_BOUNDS}
            require(not banned, f"Invalid schema: {sorted(banned)} is not supported.")
            require(node.get("minItems", 0) <= 1, "minItems above 1 is not supported.")
            if node.get("type") == "object":
                require(
                    node.get("additionalProperties") is False, "additionalProperties must be false"
                )
            for name, child in node.get("properties", {}).items():
                optional += name not in node.get("required", ())
                unions += "anyOf" in child or isinstance(child.get("type"), list)
    require(optional <= 24, "Schemas contain too many optional parameters.")
    require(unions <= 16, "Schemas contain too many parameters with union types.")


def _refuse_recursion(root, schema, trail):
    for node, _ in walk({key: value for key, value in schema.items() if key != "$defs"}):
        if ref := node.get("$ref"):
            require(ref.startswith("#"), "External $ref is not supported.")
            require(ref != "#" and ref not in trail, "Recursive schemas are not supported.")
            _refuse_recursion(root, root["$defs"][ref.rpartition("/")[2]], (*trail, ref))


def check_standard_keywords(schema):
    for node, _ in walk(schema):
        odd = [key for key in node if key.startswith("x-") or key in ("discriminator", "nullable")]
        require(not odd, f"Invalid schema: unknown keywords {odd}.")
