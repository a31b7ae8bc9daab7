"""A write's facts: fields of the reply to a read, so that reviewers see what it will change."""

import re
from contextlib import suppress
from typing import Any

from assistant.openapi.config import Api, Facts
from assistant.openapi.schemas import Converter, TooLargeError
from assistant.openapi.specification import (
    Found,
    Specification,
    SpecificationError,
    UnusableError,
    as_object,
)
from assistant.tools.tool import Json, ToolError
from project.core.text import canonical, sha256

LONGEST = 4000
# Names of Sayso's own facts, which no reply may stand in for.
OURS = re.compile("requester_(customer_id|email|username)|fixed_values")


def attach(specification: Specification, api: Api, definitions: dict[str, Json]) -> list[str]:
    """Add them to the definitions that have some. Gives the mistakes that it found."""
    ids, mistakes = {operation.name: operation.id for operation in api.operations}, []
    for operation in api.operations:
        write, asked = definitions.get(operation.name), operation.facts
        if not (asked and write) or "problem" in write:
            continue
        read = definitions.get(asked.operation, {"problem": "missing"})
        if "problem" in read:
            write["problem"] = f"Its facts come from {asked.operation}, which cannot be used."
            continue
        try:
            reply = _reply(specification, specification.find(ids[asked.operation]), asked)
            write["facts"] = {
                "operation": asked.operation,
                "arguments": _arguments(asked, read, write),
                "fields": _fields(asked, reply),
            }
        except SpecificationError as error:
            write["problem"] = f"Its facts cannot be read: {error}."
            mistakes.append(f"the facts of {operation.name}: {error}")
    return mistakes


def picked(fields: Json, reply: Json) -> Json:
    found = {name: _at(reply, field["path"]) for name, field in fields.items()}
    if all(value is ... for value in found.values()):
        raise ToolError("no_facts", "The server's record lacks the fields that reviewers need.")
    return {name: None if value is ... else _short(value) for name, value in found.items()}


def _at(value: Any, path: str) -> Any:
    """Or `...`, where it has no such field."""
    for step in path.split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = as_object(value).get(step, ...)
    return value


def _short(value: Any) -> Any:
    if len(text := canonical(value)) <= LONGEST:
        return value
    # With its hash, so that a change in the rest is noticed too.
    beginning = (value if isinstance(value, str) else text)[:LONGEST]
    return {"beginning": beginning, "sha256": sha256(text)}


def _arguments(asked: Facts, read: Json, write: Json) -> dict[str, str]:
    """By each argument of the read, the write's that fills it."""
    needed = [name for name in read["parameters"]["required"] if name not in read.get("bind", {})]
    filled = {name: name for name in needed} | asked.arguments
    for name, source in filled.items():
        if name not in read["parameters"]["properties"].keys() - read.get("bind", {}).keys():
            raise SpecificationError(f"{asked.operation} has no argument {name}")
        if source not in [*write["parameters"]["required"], *write.get("fixed", {})]:
            raise SpecificationError(f"the write requires no argument {source}")
    for name, value in read.get("fixed", {}).items():
        is_in_path = write["request"]["places"].get(name, {}).get("in") == "path"
        if is_in_path and write.get("fixed", {}).get(name) != value:
            raise SpecificationError(f"{asked.operation} would read another {name}")
    return filled


def _fields(asked: Facts, reply: Json) -> Json:
    fields: Json = {}
    for path in asked.fields:
        name, schema = re.sub(r"\W", "_", path), reply
        if name in fields or OURS.fullmatch(name):
            raise SpecificationError(f"two facts would be named {name}")
        for step in path.split("."):
            inner = schema.get("items") if step.isdigit() else None
            schema = as_object(inner or schema.get("properties", {}).get(step))
        # Its type lets rules test it.
        fields[name] = {"path": path} | {k: schema[k] for k in ("type", "format") if k in schema}
    return fields


def _reply(specification: Specification, found: Found, asked: Facts) -> Json:
    """The schema of the read's result, as far as the specification says."""
    responses = as_object(found.operation.get("responses"))
    depth = max(path.count(".") for path in asked.fields)
    with suppress(UnusableError, TooLargeError, RecursionError):
        success = specification.resolved(
            next((responses[s] for s in responses if s[:1] == "2"), {})
        )
        media = [one for name, one in as_object(success.get("content")).items() if "json" in name]
        declared = as_object(next(iter(media), success)).get("schema")
        schema = Converter(specification, depth, is_terse=True).convert(declared)
        return {"properties": {"result": schema}} if schema.get("type") == "array" else schema
    return {}
