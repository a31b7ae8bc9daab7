"""What an API answered, as a result or as a message."""

from dataclasses import dataclass, replace
from typing import Any

from assistant.tools import cutting
from assistant.tools.audiences import FOR_STAFF
from assistant.tools.tool import Json
from project.core.text import json_text

REFUSALS = {400, 401, 402, 403, 404, 422, 429}
MESSAGES = ["message", "title", "detail", "error", "error_description", "errorMessages", "errors"]
LONGEST_MESSAGE = 2000
# Beside a count or a cursor, these hold what was asked for.
WRAPPERS = {"data", "items", "records", "results"}


@dataclass(frozen=True)
class Reply:
    status: int
    # Its JSON or else its text, with no secret in it.
    content: Any
    # False if it was too long, or broke off.
    is_whole: bool
    retry_after_seconds: int | None

    @property
    def result(self) -> Json:
        if not self.is_whole:
            return {"truncated": cutting.TRUNCATED, "text": self.content}
        if self.content in ("", None):
            return {"status": self.status}
        if isinstance(self.content, dict):
            return self.content
        return {"text" if isinstance(self.content, str) else "result": self.content}

    def only(self, paths: list[str]) -> Json:
        """The result with just these fields. What cannot be picked apart is left out."""
        return self._part(_picked(self.content, [path.split(".") for path in paths]))

    @property
    def own(self) -> Json:
        """The result, with only staff seeing the other records in it, such as its author's."""
        part = self._part(_own(self.content))
        return part if part == self.result else part | {FOR_STAFF: self.result}

    def _part(self, content: Any) -> Json:
        if not self.is_whole:
            return {"status": self.status, "note": "The reply was too long, or broke off."}
        return replace(self, content=content).result

    @property
    def message(self) -> str:
        said = self.content
        if isinstance(said, dict):
            parts = [said[key] for key in MESSAGES if said.get(key)]
            said = " ".join(p if isinstance(p, str) else json_text(p) for p in parts) or said
        text = said if isinstance(said, str) else json_text(said)
        opening = f"The server answered {self.status}"
        return f"{opening}: {text.strip()[:LONGEST_MESSAGE]}" if text.strip() else f"{opening}."


def _picked(value: Any, paths: list[list[str]]) -> Any:
    if [] in paths:
        return value
    if isinstance(value, list):
        return [_picked(entry, paths) for entry in value]
    if not isinstance(value, dict):
        return None
    below = {key: [rest for first, *rest in paths if first == key] for key in value}
    return {key: _picked(value[key], below[key]) for key in value if below[key]}


def _own(value: Any) -> Any:
    """Without the objects inside each record. One that has nothing else only wraps the record."""
    if isinstance(value, list):
        return list(map(_own, value))
    if not isinstance(value, dict):
        return value
    kept = [key for key in value if key in WRAPPERS or not _holds_an_object(value[key])]
    return {key: _own(value[key]) for key in kept or value}


def _holds_an_object(value: Any) -> bool:
    return any(map(_holds_an_object, value)) if isinstance(value, list) else isinstance(value, dict)
