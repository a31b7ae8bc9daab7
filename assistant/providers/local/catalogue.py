"""A large catalogue: the user's own words are the search, and what it finds joins the choice."""

import json
from collections.abc import Sequence

from assistant.providers.base import Call, ToolSpec, Turn, UserTurn
from assistant.providers.local.history import FIND_TOOLS, USE_TOOL, Outcome, everything

MAX_QUERY = 500


def search_for(message: str) -> Call:
    return Call(FIND_TOOLS, json.dumps({"query": message[:MAX_QUERY]}, ensure_ascii=False))


def use(call: Call) -> Call:
    # As text, since arguments that were cut short are not JSON.
    wrapped = {"name": call.name, "arguments": call.arguments}
    return Call(USE_TOOL, json.dumps(wrapped, ensure_ascii=False))


def found(turns: Sequence[Turn]) -> list[ToolSpec] | None:
    """What the search for the user's last message found, or None if there has been none."""
    for entry in reversed(everything(turns)):
        if isinstance(entry, UserTurn):
            break
        if isinstance(entry, Outcome) and entry.tool == FIND_TOOLS:
            return _definitions(entry)
    return None


def _definitions(search: Outcome) -> list[ToolSpec]:
    # In a result that was cut, the last may have lost some of its parameters.
    listed = search.records[:-1] if search.is_cut else search.records
    return [ToolSpec(**definition) for definition in listed]
