import sys

import pytest
from mcp import types

from assistant.mcp import client, config, results
from tests.support.driving import approve
from tests.support.model_server import call


def result(*texts, structured=None):
    content = [{"type": "text", "text": text} for text in texts]
    return {"content": content, "structuredContent": structured}


@pytest.mark.parametrize(
    ("texts", "structured", "expected"),
    [
        (["In Leeds."], {"matches": 1}, {"matches": 1, "text": "In Leeds."}),
        (["In Leeds."], {}, {"text": "In Leeds."}),
        (["In Leeds."], {"text": "Own"}, {"result": {"text": "Own"}, "text": "In Leeds."}),
        (['{\n "a": 1}', "More."], {"a": 1}, {"a": 1, "text": "More."}),
        (["5"], {"result": "5"}, {"result": "5"}),
        (['{"a": 1}', "2"], {"result": [{"a": 1}, 2]}, {"result": [{"a": 1}, 2]}),
        (["[1]"], [1], {"result": [1]}),
        (['{"a": NaN, "b": "\\ud83d", "c": 1e999}'], None, {"a": None, "b": "\ufffd", "c": None}),
        (["[1, 2]"], None, {"result": [1, 2]}),
        (["Found:", '{"a": 1}'], None, {"result": ["Found:", {"a": 1}]}),
        (["1.10"], None, {"text": "1.10"}),
        (["{cut", "short"], None, {"text": "{cut\nshort"}),
        ([], None, {"text": ""}),
    ],
)
def test_all_that_a_server_says_is_kept_once(texts, structured, expected):
    answer = types.CallToolResult.model_validate(result(*texts, structured=structured))
    assert results.as_json(answer) == expected


@pytest.mark.parametrize("is_streaming", [False, True])
def test_a_write_that_answers_with_nan_and_half_an_emoji_has_succeeded(
    notes, chat, supervisor, is_streaming
):
    notes.result = result("cut \ud83d, whole 😀, \\ud83d", structured={"rating": float("nan")})
    notes.is_streaming = is_streaming
    approve(add := chat.propose(call("notes__add", text="Hello")), supervisor)

    assert add.state == "succeeded"
    assert add.result == {"rating": None, "text": "cut \ufffd, whole 😀, \\ud83d"}


CUTTING_SERVER = r"""
import json, sys
answers = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "cutter", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "cut", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "half \ud83d, BYTE"}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        found = answers.get(request["method"])
        answer = {"result": found} if found else {"error": {"code": -32601, "message": "No."}}
        line = json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}) + "\n"
        sys.stdout.buffer.write(line.encode().replace(b"BYTE", b"\xff"))
        sys.stdout.flush()
"""


def test_a_commands_broken_characters_are_replaced():
    server = config.Server(command=sys.executable, args=["-c", CUTTING_SERVER])
    definition = {"description": "", "parameters": {"type": "object"}}
    assert client.call_tool(server, "cut", definition, {}) == {"text": "half \ufffd, \ufffd"}
