"""What a server answered, as one JSON object. A tool that answered has succeeded."""

from typing import Any

from mcp import types
from pydantic_core import from_json, to_json

from assistant.mcp.broken_text import mended
from assistant.tools.tool import Json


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


def _joined(texts: list[str]) -> Any:
    """Objects and lists are read, or the model would get them encoded twice."""
    parts = [value if isinstance(value := _read(text), dict | list) else text for text in texts]
    if parts == texts:
        return "\n".join(texts)
    return parts if len(parts) > 1 else parts[0]


def _read(text: str) -> Any:
    try:
        return _finite(from_json(mended(text)))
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
