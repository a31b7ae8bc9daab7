"""Schemas, narrowed so that the model cannot make a value up."""

import re
import sys
from typing import Any

from assistant.providers.base import ToolSpec
from assistant.providers.local.details import details_of, properties_of
from assistant.providers.local.figures import NUMBER, numbers
from assistant.providers.local.mentions import Mentions

DESCRIBED_QUOTE = re.compile(r"\b(as the user gave it|in the user's (own )?words)\b", re.IGNORECASE)
DATE = re.compile(r"\b((19|20)\d\d|\d\d?[/.-]\d\d?[/.-]\d\d)\b")


def narrowed(tool: ToolSpec, mentions: Mentions, given: dict[str, list[Any]]) -> dict[str, Any]:
    """The tool's schema, with each detail limited to its candidates."""
    request = " / ".join(mentions.asked)
    properties = {
        name: _as_text(schema, request)
        if schema.get("type") == "string" and "enum" not in schema
        else schema
        for name, schema in properties_of(tool).items()
    }
    values = mentions.values(tool) | given
    for detail in details_of(tool):
        if candidates := values[detail.name]:
            meant = mentions.meant(detail, candidates)
            is_sum_as_text = detail.numeric and detail.schema["type"] == "string"
            properties[detail.name] = {"enum": list(map(str, meant)) if is_sum_as_text else meant}
        elif not detail.required:
            del properties[detail.name]
    return tool.parameters | {"properties": properties, "additionalProperties": False}


def held_to(schema: Any, text: str) -> Any:
    """For extraction: no number, and no date, that the model would have to make up."""
    match schema:
        case {"anyOf": [{"format": "date"}, {"type": "null"} as null]} if not DATE.search(text):
            return null
        case {"type": "number", **others} if "enum" not in others and NUMBER.search(text):
            found = numbers(text)
            return {"enum": sorted({0, *found, *(-each for each in found)})}
        case dict():
            return {name: held_to(part, text) for name, part in schema.items()}
        case list():
            return [held_to(part, text) for part in schema]
    return schema


def composes(tool: ToolSpec) -> bool:
    """Whether it needs text that the model must write."""
    copied = {detail.name for detail in details_of(tool)}
    return any(
        schema.get("type") == "string" and "enum" not in _as_text(schema, "request")
        for name, schema in properties_of(tool).items()
        if name in tool.parameters.get("required", ()) and name not in copied
    )


def _as_text(schema: dict[str, Any], request: str) -> dict[str, Any]:
    # A small model that starts to ramble does not stop by itself.
    longest = min(400 + 2 * len(request), schema.get("maxLength", sys.maxsize))
    # Nor can it be trusted to pass on a reason: it makes one up.
    if request and DESCRIBED_QUOTE.search(schema.get("description", "")):
        return {"enum": [request[:longest]]}
    return schema | {"maxLength": longest}
