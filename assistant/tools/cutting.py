"""Shortening a result that is too long, and saying so in it."""

from typing import Any

from assistant.providers.stored_calls import fields_left
from assistant.tools.tool import Json
from project.core.text import json_text

TRUNCATED = "Too long; this is the beginning."


def fit(result: Json, max_bytes: int) -> str:
    """The result as JSON text for a model: whole, or cut and marked so."""
    return json_text(cut(result, max_bytes))


def cut(value: Any, max_bytes: int) -> Any:
    text = whole = json_text(value)
    kept = max_bytes
    while len(text.encode()) > max_bytes and kept:
        beginning = whole.encode()[:kept].decode(errors="ignore")
        value = {"truncated": TRUNCATED, "text": beginning}
        text, kept = json_text(value), kept * 9 // 10
    return value


def uncut(result: Json) -> Json:
    """With the fields that are left of it, if `cut` made it text."""
    if result.get("truncated") != TRUNCATED:
        return result
    if (fields := fields_left(str(result.get("text")))) is None:
        return result
    return {key: value for key, value in result.items() if key != "text"} | fields
