"""The SDK drops a whole answer over half an emoji, and has no option or hook for that."""

import re
from typing import Any

from mcp import types
from mcp.client import stdio, streamable_http

# Each JSON escape, with a surrogate pair as one. The group is half a pair.
ESCAPE = re.compile(r"\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w)|.)", re.IGNORECASE)


def patch_the_sdk() -> None:
    parse_line = stdio._parse_line
    stdio._parse_line = lambda line: parse_line(mended(line))
    streamable_http.jsonrpc_message_adapter = _MendingAdapter  # type: ignore[attr-defined,assignment]


class _MendingAdapter:
    @staticmethod
    def validate_json(data: str | bytes, **options: Any) -> types.JSONRPCMessage:
        text = data if isinstance(data, str) else data.decode(errors="replace")
        return types.jsonrpc_message_adapter.validate_json(mended(text), **options)


def mended(json: str) -> str:
    return ESCAPE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], json)
