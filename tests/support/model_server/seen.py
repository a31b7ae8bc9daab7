"""What the protocols have in common."""

import base64
import json
import re
import uuid
from abc import ABC, abstractmethod

PDF = "application/pdf"
MAGIC = {"image/jpeg": b"\xff\xd8\xff", "image/png": b"\x89PNG", PDF: b"%PDF-"}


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
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or () if "text" in part.get("type", "text"))


def attached(messages, text_type="text"):
    """The parts of these messages that are not text."""
    contents = [m["content"] for m in messages if isinstance(m["content"], list)]
    return [part for content in contents for part in content if part["type"] != text_type]


def from_data_url(url):
    found = re.fullmatch(r"data:([\w/]+);base64,(.*)", url)
    require(found, "Expected a base64-encoded data URL.")
    return found.groups()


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
    `files` lists (media type, bytes). A model with "blind" in its name takes none.
    """

    most_bytes = 50_000_000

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

    @abstractmethod
    def attachments(self):
        """For each file: whether it came as a document, its media type, and its Base64."""

    @property
    def files(self):
        return [(kind, base64.b64decode(data)) for _, kind, data in self.attachments()]

    def check_files(self):
        require(int(self.headers["Content-Length"]) <= self.most_bytes, "Request too large.")
        for is_document, kind, data in self.attachments():
            require("blind" not in self.model, "this model does not support image input")
            require(is_document == (kind == PDF), "Invalid media type.")
            is_valid = base64.b64decode(data).startswith(MAGIC[kind])
            require(is_valid, "The file is not valid, or not of its media type.")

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
