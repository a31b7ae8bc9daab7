"""A conversation, in the pieces that the prompts are made of."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from assistant.providers.base import Call, ModelTurn, Result, ResultsTurn, Turn, UserTurn
from assistant.providers.stored_calls import fields_left

# The application's own tools: a late outcome arrives through the first, and a large catalogue is
# reached through the other two.
ACTION_UPDATE, FIND_TOOLS, USE_TOOL = RESERVED = ("action_update", "find_tools", "use_tool")


@dataclass(frozen=True)
class Outcome:
    tool: str
    arguments: Any
    value: Any
    failed: bool
    late: bool = False

    @classmethod
    def of(cls, call: Call, result: Result) -> "Outcome":
        value = parse(result.content)
        if call.name == ACTION_UPDATE and isinstance(value, dict) and "tool" in value:
            failed = value.get("state") != "succeeded"
            result_value = value.get("result") or {"state": value.get("state")}
            return cls(value["tool"], value.get("arguments"), result_value, failed, late=True)
        match call.name, parse(call.arguments):
            case wrapper, {"name": str(name), "arguments": arguments} if wrapper == USE_TOOL:
                arguments = parse(arguments) if isinstance(arguments, str) else arguments
                return cls(name, arguments, value, result.is_error)
        return cls(call.name, parse(call.arguments), value, result.is_error)

    @property
    def is_cut(self) -> bool:
        return isinstance(self.value, dict) and {"truncated", "text"} <= self.value.keys()

    @property
    def fields(self) -> dict[str, Any]:
        """Of a result that was cut, those that are left."""
        match self.value:
            case {"truncated": _, "text": str(text)} if (left := fields_left(text)) is not None:
                return left
        return self.value if isinstance(self.value, dict) else {}

    @property
    def records(self) -> list[dict[str, Any]]:
        """The first list of objects in it."""
        for value in self.fields.values():
            if value and isinstance(value, list) and all(isinstance(each, dict) for each in value):
                return value
        return []

    @property
    def error(self) -> dict[str, Any]:
        error = self.value.get("error") if isinstance(self.value, dict) else None
        return error if self.failed and isinstance(error, dict) else {}

    @property
    def waiting(self) -> bool:
        return isinstance(self.value, dict) and self.value.get("status") == "awaiting_approval"


Speech = UserTurn | ModelTurn
Entry = Speech | Outcome


def parse(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def entries(turns: Sequence[Turn]) -> list[Entry]:
    """The conversation without its searches for tools, which answer nothing."""
    return [
        entry
        for entry in everything(turns)
        if not (isinstance(entry, Outcome) and entry.tool == FIND_TOOLS)
    ]


def everything(turns: Sequence[Turn]) -> list[Entry]:
    """What was said, and each call together with its result."""
    found: list[Entry] = []
    calls: Sequence[Call] = ()
    for turn in turns:
        if isinstance(turn, ResultsTurn):
            found += map(Outcome.of, calls, turn.results)
            continue
        if turn.text:
            found.append(turn)
        calls = turn.calls if isinstance(turn, ModelTurn) else ()
    return found


def spoken(history: Sequence[Entry]) -> list[Speech]:
    return [entry for entry in history if not isinstance(entry, Outcome)]


def is_waiting(history: Sequence[Entry], tool: str, arguments: dict[str, Any]) -> bool:
    """Whether the last news of that tool is that this very call awaits approval."""
    news = [each for each in history if isinstance(each, Outcome) and each.tool == tool]
    return bool(news) and news[-1].waiting and news[-1].arguments == arguments


def last_message(history: Sequence[Entry]) -> str:
    return next((each.text for each in reversed(history) if isinstance(each, UserTurn)), "")


def _starts(history: Sequence[Entry]) -> list[int]:
    return [index for index, entry in enumerate(history) if isinstance(entry, UserTurn)]


def exchange_before(history: Sequence[Entry]) -> Sequence[Entry]:
    """The user's last message but one, and what came of it."""
    starts = _starts(history)
    return history[starts[-2] : starts[-1]] if len(starts) > 1 else ()


def up_to_previous_message(history: Sequence[Entry]) -> list[Entry]:
    """The conversation as it stood when the user's last message but one arrived."""
    starts = _starts(history)
    return list(history[: starts[-2] + 1]) if len(starts) > 1 else []
