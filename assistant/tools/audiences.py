"""A result's keys that are for people only. The model never gets them."""

from typing import Any

from assistant.tools import cutting
from assistant.tools.tool import Json
from project.core.text import json_text

FOR_STAFF, FOR_REQUESTER = PRIVATE = ("for_staff", "for_requester")


def without(value: Any, keys: tuple[str, ...] = PRIVATE) -> Any:
    if isinstance(value, dict):
        return {key: without(item, keys) for key, item in value.items() if key not in keys}
    return [without(item, keys) for item in value] if isinstance(value, list) else value


def fit(result: Json, max_bytes: int) -> str:
    """`cutting.fit`, with each audience's part cut apart, so that none spills into another's."""
    if len((whole := json_text(result)).encode()) <= max_bytes:
        return whole
    parts = {key: cutting.cut(without(result[key]), max_bytes) for key in PRIVATE if key in result}
    return json_text(cutting.cut(without(result), max_bytes) | parts)
