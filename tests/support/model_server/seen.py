"""What the protocols have in common."""

import json
import re
import uuid
from abc import ABC, abstractmethod


class RefusalError(Exception):
    """A request that the real API answers with 400."""


def require(condition, message):
    if not condition:
        raise RefusalError(message)


def fresh_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def words(text):
    return re.findall(r"\s*\S+|\s+", text)


def halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def text_of(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content or ())


def json_text(value):
    return value if isinstance(value, str) else json.dumps(value)


def parsed(arguments):
    """Argument text as an object where it is one; a stream carries anything else as it is."""
    try:
        value = json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments
    return value if isinstance(value, dict) and json.dumps(value) == arguments else arguments


class Seen(ABC):
    """One request. A subclass reads, checks and answers it in one protocol.

    `body` is the JSON as sent. The neutral view is `system`, `tools` (names), `choice` ("auto",
    "none", "required" or a tool's name), `parallel`, `output_schema` and `history`: a list of
    ("user", text), ("assistant", text), ("call", name, arguments_text) and ("result", text).
    """

    def __init__(self, body, headers):
        self.body = body
        self.headers = headers
        self.model = body.get("model", "")

    @abstractmethod
    def check(self):
        """Raise `RefusalError` where the real API would answer 400."""

    @abstractmethod
    def answer(self, reply):
        """The whole response, as it is without streaming."""

    @abstractmethod
    def events(self, answer):
        """The events that carry the content, and those that close the stream."""

    @abstractmethod
    def error(self, status, message):
        """An error's body."""

    @abstractmethod
    def overflow(self):
        """The body of the error for a prompt that is too long."""

    @abstractmethod
    def is_text(self, event):
        """Whether the event carries a piece of the visible text."""

    def error_event(self):
        return self.error(503, "Overloaded")

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"

    def check_choice(self):
        require(self.choice in ("auto", "none", "required", *self.tools), "Unknown tool_choice.")
        require(len(set(self.tools)) == len(self.tools), "Tool names must be unique.")

    def calls_of(self, reply, prefix):
        ids = reply.ids or [fresh_id(prefix) for _ in reply.calls]
        return [(call_id, *call) for call_id, call in zip(ids, reply.calls, strict=True)]
