"""What a server answered, as one JSON object. A tool that answered has succeeded."""

import re
from typing import Any

from mcp import types
from mcp.client import stdio, streamable_http
from pydantic_core import from_json, to_json

from assistant.tools.tool import Json

# Each JSON escape, with a surrogate pair as one. The group is half a pair.
ESCAPE = re.compile(r"\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w)|.)", re.IGNORECASE)


def text(result: types.CallToolResult) -> str:
    return "\n".join(map(_text, result.content))


def as_json(result: types.CallToolResult) -> Json:
    texts = [text for text in map(_text, result.content) if text]
    if result.structured_content is None:
        content = _joined(texts)
        return {"text": content} if isinstance(content, str) else _as_object(content)
    structured = _as_object(_finite(result.structured_content))
    # Servers repeat it as text: whole, or without the "result" around it, or an entry at a time.
    bare = structured.get("result", structured)
    copies = [structured, bare, *(bare if isinstance(bare, list) else [])]
    if not (news := [text for text in texts if text not in copies and _read(text) not in copies]):
        return structured
    return ({"result": structured} if "text" in structured else structured) | {
        "text": _joined(news)
    }


def accept_broken_text() -> None:
    """The SDK drops a whole answer over half an emoji, and has no option or hook for that."""
    parse_line = stdio._parse_line
    stdio._parse_line = lambda line: parse_line(_mended(line))
    streamable_http.jsonrpc_message_adapter = _MendingAdapter  # type: ignore[attr-defined,assignment]


class _MendingAdapter:
    @staticmethod
    def validate_json(data: str | bytes, **options: Any) -> types.JSONRPCMessage:
        text = data if isinstance(data, str) else data.decode(errors="replace")
        return types.jsonrpc_message_adapter.validate_json(_mended(text), **options)


def _mended(json: str) -> str:
    return ESCAPE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], json)


def _joined(texts: list[str]) -> Any:
    """Objects and lists are read, or the model would get them encoded twice."""
    parts = [value if isinstance(value := _read(text), dict | list) else text for text in texts]
    if parts == texts:
        return "\n".join(texts)
    return parts if len(parts) > 1 else parts[0]


def _read(text: str) -> Any:
    try:
        return _finite(from_json(_mended(text)))
    except ValueError:
        return text


def _finite(value: Any) -> Any:
    return from_json(to_json(value, inf_nan_mode="null"))


def _as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {"result": value}


def _text(block: types.ContentBlock) -> str:
    match block.resource if isinstance(block, types.EmbeddedResource) else block:
        case types.TextContent(text=text) | types.TextResourceContents(text=text):
            return text
        case types.ResourceLink(uri=uri):
            return uri
    return f"({block.type} left out)"
