"""A conversation, in the pieces that the prompts are made of."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from assistant.providers.base import Call, ModelTurn, Result, ResultsTurn, Turn, UserTurn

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
                return cls(name, arguments, value, result.is_error)
        return cls(call.name, parse(call.arguments), value, result.is_error)

    @property
    def error(self) -> dict[str, Any]:
        error = self.value.get("error") if isinstance(self.value, dict) else None
        return error if self.failed and isinstance(error, dict) else {}

    @property
    def waiting(self) -> bool:
        return isinstance(self.value, dict) and self.value.get("status") == "awaiting_approval"


Entry = UserTurn | ModelTurn | Outcome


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


def open_request(history: Sequence[Entry]) -> list[str]:
    """The user's last message, after any earlier ones that were answered with only a question."""
    messages: list[str] = []
    for entry in reversed(history):
        if isinstance(entry, UserTurn):
            messages.insert(0, entry.text)
        elif isinstance(entry, Outcome) or not entry.text.rstrip().endswith("?"):
            break
    return messages[-3:]


def in_words(value: Any) -> str:
    """JSON without its punctuation, which costs tokens and tempts the model to answer in JSON."""
    if isinstance(value, dict):
        return ", ".join(
            f"{key.replace('_', ' ')}: {in_words(item)}"
            for key, item in value.items()
            if item not in (None, "")
        )
    if isinstance(value, list):
        return "[" + ("; ".join(map(in_words, value)) or "none") + "]"
    return str(value)


def text_of(entry: Entry) -> str:
    return in_words(entry.value) if isinstance(entry, Outcome) else entry.text


def left_out(outcome: Outcome, reply: str) -> str:
    """What the user must hear and `reply` does not say: a failure, a problem or a new id."""
    if outcome.failed:
        message = str(outcome.error.get("message", ""))
        told = outcome.error.get("code") in ("not_found", "invalid_arguments")
        # A reviewer's reason comes last.
        ending = re.findall(r"\w+", message.rpartition(": ")[2].lower())
        return "" if told or all(word in reply.lower() for word in ending) else message
    known = f"{reply} {in_words(outcome.arguments)}"
    fields = outcome.value if isinstance(outcome.value, dict) else {}
    ids = [
        f"{key.replace('_', ' ').capitalize()}: {value}."
        for key, value in fields.items()
        if key.split("_")[-1] == "id" and isinstance(value, str | int) and str(value) not in known
    ]
    problems = fields["problems"] if isinstance(fields.get("problems"), list) else []
    return " ".join([*ids, *(text for text in map(in_words, problems) if text not in reply)])
