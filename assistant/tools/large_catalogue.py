"""A large catalogue: a few tools stay loaded, and a fixed pair reaches the others.

What the model finds arrives as a result, so the tool list, and the cached prefix, never change.
"""

from collections.abc import Collection
from typing import Any

from django.conf import settings
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from assistant.tools import executor, registry
from assistant.tools.decorators import Arguments, read_tool
from assistant.tools.search import search
from assistant.tools.tool import ArgumentsError, Context, Json, Tool
from project.core.text import json_text

DEFAULT_CORE_SIZE = 10
FOUND = 5

USE_TOOL: Json = {
    "name": registry.USE_TOOL,
    "description": (
        "Calls a tool that find_tools returned. Do not use it for a tool that is in your list, "
        "or with a name that you have not seen."
    ),
    "parameters": {
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "The tool's name, exactly as found."},
            "arguments": {
                "type": "object",
                "description": "Its arguments, as its parameters describe them.",
                "additionalProperties": True,
            },
        },
        "required": ["name", "arguments"],
        "additionalProperties": False,
    },
}


class Search(Arguments):
    query: str = Field(
        min_length=1,
        max_length=500,
        description="The action and its object, in a few English words.",
        examples=["change delivery address"],
    )


def finder(tools: Collection[Tool]) -> Tool:
    """The tool that searches these. Its definition is the same whichever they are."""

    @read_tool(title=_("Find tools"))
    def find_tools(context: Context, arguments: Search) -> Json:
        """Searches the many tools that are not in your list. Use it before you say that something
        cannot be done. Do not use it when a listed tool fits. Returns tools to call with use_tool.
        """
        return find(arguments.query, tools)

    return find_tools


def find(query: str, tools: Collection[Tool]) -> Json:
    found = [definition(tool) for tool in search(query, tools, limit=FOUND)]
    return {"tools": found} if found else {"tools": [], "for_model": "Try other English words."}


def offered(tools: dict[str, Tool], *, forced: str = "") -> list[Json]:
    """The definitions that a model is sent for these tools."""
    if len(tools) <= settings.SAYSO_MAX_LOADED_TOOLS:
        return [definition(tool) for tool in tools.values()]
    first = [name for name in registry.local_tools() if name in tools]
    size = min(DEFAULT_CORE_SIZE, settings.SAYSO_MAX_LOADED_TOOLS)
    core = {*(settings.SAYSO_CORE_TOOLS or first[:size]), forced}
    loaded = [tool for name, tool in tools.items() if name in core]
    return [*map(definition, [*loaded, finder(tools.values())]), USE_TOOL]


def definition(tool: Tool) -> Json:
    schema = _without_null_defaults(tool.parameters) if tool.sees_omissions else tool.parameters
    if fields := schema.get("properties"):
        # `true` and `false` are schemas too, which not every model's reader expects.
        spelt_out: Json = {
            name: {} if one is True else one for name, one in fields.items() if one is not False
        }
        schema = schema | {"properties": spelt_out}
    return {"name": tool.name, "description": tool.description, "parameters": schema}


def _without_null_defaults(schema: Any) -> Any:
    """With one, strict mode would write null for what is left out, and that may clear a field."""
    if isinstance(schema, dict):
        kept = (item for item in schema.items() if item != ("default", None))
        return {key: _without_null_defaults(value) for key, value in kept}
    return list(map(_without_null_defaults, schema)) if isinstance(schema, list) else schema


def unwrap(name: str, text: str) -> tuple[str, str]:
    """The name and arguments of the tool that a call is really for."""
    if name != registry.USE_TOOL:
        return name, text
    match executor.parse_arguments(text):
        case {"name": str(inner), **rest} if rest.keys() <= {"arguments"}:
            # Models often write nested JSON as a string.
            arguments = rest.get("arguments") or {}
            return inner, arguments if isinstance(arguments, str) else json_text(arguments)
    raise ArgumentsError({"": 'Give the tool as "name", and all of its own as "arguments".'})
