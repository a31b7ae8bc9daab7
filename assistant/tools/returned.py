"""What a tool returned, as JSON. It has succeeded by then, so nothing here may fail."""

import json
from contextlib import suppress
from dataclasses import asdict, is_dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_jsonable_python

from assistant.tools.tool import Json, Tool
from project.core.paths import covers
from project.core.text import json_text, storable

DEEPEST = 24


def as_result(tool: Tool, returned: Any) -> Json:
    if isinstance(returned, str) and returned.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            parsed = from_json(storable(returned))
            # Or outsiders who wrote the text could write their way out of that mark.
            is_marked = any(covers(pattern, ("result",)) for pattern in tool.untrusted)
            returned = {"result": parsed} if is_marked else parsed
    result = _plain(returned, ())
    return result if isinstance(result, dict) else {"result": result}


def _plain(value: Any, within: tuple[int, ...]) -> Any:
    with suppress(Exception):
        return json.loads(json_text(to_jsonable_python(value)))
    if id(value) not in within and len(within) < DEEPEST:
        with suppress(Exception):
            return _part_by_part(value, (*within, id(value)))
    return f"[{type(value).__name__} left out]"


def _part_by_part(value: Any, within: tuple[int, ...]) -> Any:
    match value:
        case float():
            return None
        case str():
            return storable(value)
        case dict():
            return {storable(str(key)): _plain(item, within) for key, item in value.items()}
        case list() | tuple() | set():
            return [_plain(item, within) for item in value]
        case BaseModel():
            return _plain(value.model_dump(), within)
        case _ if is_dataclass(value) and not isinstance(value, type):
            return _plain(asdict(value), within)
    raise TypeError
