import json

import pytest

from assistant.providers import load
from assistant.providers.base import Call, ModelTurn, ProviderError, Result, ResultsTurn, UserTurn
from tests.assistant.providers.hosted import (
    CLAUDE,
    COMPATIBLE,
    GEMINI,
    GPT,
    GPT_CHAT,
    QUESTION,
    ask,
    results_for,
    tool,
)
from tests.support.model_server import call, fail, say

SMALL_GRAMMAR = "anthropic:claude-sonnet-4-6"
FIELDS = {f"field_{n}": {"type": "string"} for n in range(10)}
MANY = [tool(f"tool_{n}", FIELDS, **FIELDS) for n in range(13)]
UPDATE = [ModelTurn(calls=[Call("action_update", "{}")]), ResultsTurn([Result("Sent.")])]


def strict(seen):
    return any(one.get("strict") for one in seen.body["tools"])


def test_tools_that_claude_cannot_compile_go_on_without_strict(api):
    claude = load(SMALL_GRAMMAR)
    api.script(call("tool_1").thinking(), say("Done."))
    turn = ask(claude, tools=MANY).turn
    assert ask(claude, QUESTION, turn, results_for(turn), tools=MANY).turn.text == "Done."
    ask(claude)
    assert list(map(strict, api.requests)) == [True, False, False, True]


@pytest.mark.parametrize("model", [GPT, GPT_CHAT, CLAUDE, COMPATIBLE, GEMINI])
def test_only_strict_modes_own_nulls_are_taken_for_omissions(api, connect, model):
    fields = {"id": {"type": "string"}, "owner": {"type": "string"}}
    tools = [tool("strict", ["id"], **fields), tool("loose", ["id"], **fields, any={})]
    api.script(call("strict", id=None, owner=None) + call("loose", id="1", owner=None))
    turn = ask(connect(model), tools=tools).turn
    kept = {} if model in (GPT, GPT_CHAT) else {"owner": None}
    arguments = [json.loads(made.arguments) for made in turn.calls]
    assert arguments == [{"id": None, **kept}, {"id": "1", "owner": None}]
    assert turn.items.count("owner") == 2


def test_claudes_other_wording_is_known_and_it_is_asked_again_only_once(api):
    api.responder = lambda seen: fail(400, message="Schema is too complex for compilation.")
    with pytest.raises(ProviderError):
        ask(load(CLAUDE))
    assert list(map(strict, api.requests)) == [True, False]


def test_an_output_schema_that_claude_cannot_compile_is_the_operators_to_mend(api, caplog):
    fields = {f"field_{n}": {"type": "string"} for n in range(99)}
    with pytest.raises(ProviderError):
        ask(load(SMALL_GRAMMAR), tools=[], output_schema=tool("", fields, **fields).parameters)
    assert len(api.requests) == 1
    assert "fewer optional and nested fields" in caplog.text


@pytest.mark.parametrize("model", [GEMINI, "gemini:gemini-flash-latest"])
def test_geminis_turn_opens_with_the_placeholder_when_our_call_follows_text(api, connect, model):
    ask(connect(model), QUESTION, ModelTurn("It is waiting."), *UPDATE)
    kinds = [step["type"] for step in api.requests[0].steps]
    assert kinds[1:5] == ["thought", "model_output", "thought", "function_call"]


@pytest.mark.parametrize("name", ["flash", "flash-lite", "pro"])
def test_a_latest_name_keeps_geminis_signatures_and_window(api, connect, name):
    gemini = connect(f"gemini:gemini-{name}-latest")
    api.script(call("search", query="x"))
    turn = ask(gemini).turn
    ask(gemini, QUESTION, turn, results_for(turn))
    assert api.requests[1].steps[1]["signature"] == api.requests[1].signature
    assert gemini.context_window >= 1_000_000


@pytest.mark.parametrize(
    ("model", "setting"),
    [(CLAUDE, "ANTHROPIC_API_KEY"), (GPT, "OPENAI_API_KEY"), (GEMINI, "GOOGLE_API_KEY")],
)
def test_the_log_has_the_providers_words_and_the_remedy(api, connect, caplog, model, setting):
    api.script(fail(401, message=f"Revoked key {api.env[setting]}."))
    with pytest.raises(ProviderError) as caught:
        ask(connect(model))
    assert f"Revoked key [key]. To mend it: Set {setting}" in caplog.text
    assert "Revoked" not in str(caught.value)
    assert setting not in str(caught.value)


def test_the_log_leaves_out_what_a_server_quotes_of_the_conversation(api, hosted, caplog):
    said = ["I am\nJosé Quill", '{"query": "bo@shop.example"}', "Flat 77b"]
    api.script(fail(400, message=f"Unreadable input: {said} {json.dumps(said)}"))
    turn = ModelTurn(calls=[Call("search", said[1])])
    with pytest.raises(ProviderError):
        ask(hosted, UserTurn(said[0]), turn, ResultsTurn([Result(said[2])]))
    [line] = [r.getMessage() for r in caplog.records if r.name.endswith("hosted")]
    assert "Unreadable input" in line
    assert not any(word in line for word in ["Jos", "Quill", "bo@", "shop", "77b"])
