"""The server refuses a bad history, so a request that succeeds was fit to send."""

import json
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assistant.providers import load
from assistant.providers.base import (
    Call,
    ModelTurn,
    ProviderError,
    ReplayRefusedError,
    Result,
    ResultsTurn,
    ToolChoice,
    UserTurn,
)
from tests.assistant.providers.hosted import (
    CLAUDE,
    COMPATIBLE,
    GEMINI,
    GPT,
    QUESTION,
    TOOLS,
    ask,
    results_for,
)
from tests.support.model_server import call, raw_call, recorded, say

LOOKUP = call("get_order", order_id="ORD-1042")
UPDATE = [ModelTurn(calls=[Call("action_update", "{}")]), ResultsTurn([Result("Sent.")])]
BAD_ARGUMENTS = ['{"a": ', "[1]", "null", '{"a": NaN}', '{"a": "\\ud83d"}', "[" * 5000]


def wire_history(seen):
    return seen.body.get("messages") or seen.body["input"]


def test_results_follow_their_calls_in_order(api, hosted):
    api.script((say("Looking.") + LOOKUP + call("search", query="late")).thinking())
    turn = ask(hosted).turn
    ask(hosted, QUESTION, turn, results_for(turn), UserTurn("Well?"), UserTurn("Hello?"))
    assert api.requests[1].history == [
        ("user", "Where is my order?"),
        ("assistant", "Looking."),
        ("call", "get_order", '{"order_id": "ORD-1042"}'),
        ("call", "search", '{"query": "late"}'),
        ("result", "result 0"),
        ("result", "result 1"),
        ("user", "Well?"),
        ("user", "Hello?"),
    ]


@pytest.mark.parametrize(
    ("model", "field"),
    [
        (CLAUDE, "signature"),
        (GPT, "encrypted_content"),
        (COMPATIBLE, "reasoning_content"),
        (GEMINI, "signature"),
    ],
)
def test_reasoning_and_call_ids_go_back_verbatim(api, connect, model, field):
    api.script(LOOKUP.thinking().with_ids("their_id"))
    turn = ask(connect(model)).turn
    ask(connect(model), QUESTION, turn, results_for(turn))
    items = json.loads(turn.items)
    items = items if isinstance(items, list) else [items]
    assert field in turn.items
    assert wire_history(api.requests[1])[-len(items) - 1 : -1] == items
    assert "their_id" in str(wire_history(api.requests[1])[-1])


@pytest.mark.parametrize("model", [CLAUDE, GEMINI])
def test_an_error_result_is_flagged(api, connect, model):
    ask(connect(model), QUESTION, UPDATE[0], ResultsTurn([Result("", is_error=True)]))
    assert "'is_error': True" in str(wire_history(api.requests[0])[-1])


@pytest.mark.parametrize("after", ["nothing", "question", "answer", "results"])
def test_an_unsigned_update_is_accepted_anywhere(api, hosted, after):
    api.script(LOOKUP.thinking(), say("Shipped.").thinking())
    turn = ask(hosted).turn
    turns = [QUESTION, turn, results_for(turn)]
    turns.append(ask(hosted, *turns).turn)
    kept = {"nothing": 0, "question": 1, "results": 3, "answer": 4}[after]
    ask(hosted, *turns[:kept], *UPDATE)
    assert api.requests[-1].history[-2:] == [("call", "action_update", "{}"), ("result", "Sent.")]


@pytest.mark.parametrize(
    "model", ["openai-chat:deepseek-reasoner", "openai-chat:gemini-4-neon", COMPATIBLE]
)
def test_only_servers_that_want_reasoning_are_told_that_a_call_has_none(api, connect, model):
    ask(connect(model), QUESTION, *UPDATE)
    message = api.requests[0].body["messages"][2]
    assert ("reasoning_content" in message) == ("deepseek" in model)
    assert ("extra_content" in message["tool_calls"][0]) == ("gemini" in model)


@pytest.mark.parametrize("arguments", BAD_ARGUMENTS, ids=range(len(BAD_ARGUMENTS)))
def test_malformed_arguments_go_back_inside_an_object(api, hosted, arguments):
    api.script(raw_call("no such tool!", arguments).thinking())
    turn = ask(hosted).turn
    assert turn.calls == (Call("no such tool!", arguments),)
    for version in (turn, replace(turn, items="")):
        ask(hosted, QUESTION, version, results_for(turn))
        _, name, sent = api.requests[-1].history[1]
        assert (name, json.loads(sent)) == ("no_such_tool_", {"invalid_json": arguments})


calls = st.builds(
    raw_call,
    st.sampled_from(["search", "", "a.b c", "x" * 200]),
    st.sampled_from(["", "{}", '{"a": 1e999}', '{"query": "x"}', *BAD_ARGUMENTS[:3]]),
)


@st.composite
def replies(draw):
    reply = sum(draw(st.lists(calls, max_size=3)), say(draw(st.sampled_from(["", "\n", "Hi."]))))
    ids = st.sampled_from(["", "same", "c00000001", "a:b", "x" * 99])
    reply = reply.with_ids(*(draw(ids) for _ in reply.calls))
    reply = reply.thinking(draw(st.sampled_from([None, "", "Hmm."])))
    return reply.stopped(draw(st.sampled_from(["done", "done", "done", "truncated", "refused"])))


interludes = st.lists(st.sampled_from([[UserTurn("And?")], [UserTurn(" ")], UPDATE]), max_size=2)


@settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(steps=st.lists(st.tuples(replies(), interludes), min_size=2, max_size=5))
def test_any_conversation_is_accepted_and_only_grows(api, hosted, steps):
    api.reset()
    turns = [QUESTION]
    for reply, extra in steps:
        api.script(reply)
        turn = ask(hosted, *turns).turn
        turns += [turn, results_for(turn)] if turn.calls else [turn]
        turns += [later for pair in extra for later in pair]
        if turns[-1] is turn:
            turns.append(UserTurn("Go on."))
    ask(hosted, *turns)
    sent = [wire_history(seen) for seen in api.requests]
    assert all(sent[-1][: len(earlier)] == earlier for earlier in sent)


def test_items_that_a_server_gave_the_same_ids_are_rebuilt(api, connect):
    api.script(LOOKUP.thinking())
    turn = ask(connect(GPT)).turn
    ask(connect(GPT), QUESTION, turn, results_for(turn), turn, results_for(turn))
    assert [entry[0] for entry in api.requests[1].history] == ["user", *["call", "result"] * 2]


def test_reasoning_that_was_neither_stored_nor_returned_is_not_replayed(api, connect):
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "id": "fc_1", "call_id": "1", "name": "a", "arguments": "{}"},
    ]
    api.script(recorded(json.dumps({"status": "completed", "output": output}).encode()))
    assert ask(connect(GPT)).turn == ModelTurn("", (Call("a", "{}"),), items="")


def test_a_paused_turn_is_sent_back_as_it_is(api, connect):
    api.script(say("Working.").thinking().stopped("pause_turn"))
    turn = ask(connect(CLAUDE)).turn
    ask(connect(CLAUDE), QUESTION, turn)
    assert api.requests[1].history[-1] == ("assistant", "Working.")


@pytest.mark.parametrize("model", [CLAUDE, GPT, GEMINI])
def test_stale_items_are_reported_and_the_neutral_form_will_do(api, connect, monkeypatch, model):
    api.script(LOOKUP.thinking())
    turn = ask(connect(model)).turn
    # Between them, these break each protocol's binding.
    monkeypatch.setenv("OPENAI_API_KEY", "another-organisation")
    changed = load(f"{model}-next")
    with pytest.raises(ReplayRefusedError):
        ask(changed, QUESTION, turn, results_for(turn), tools=TOOLS[:1])
    assert ask(changed, QUESTION, replace(turn, items=""), results_for(turn)).turn.text == "OK."


def test_gemini_keeps_only_the_first_call_when_parallel_calls_are_off(api, connect):
    api.script(LOOKUP + call("search", query="x"))
    turn = ask(connect(GEMINI), choice=ToolChoice(parallel=False)).turn
    assert [made.name for made in turn.calls] == ["get_order"]
    ask(connect(GEMINI), QUESTION, turn, results_for(turn))


class TestModelsThatRefuseAForcedChoice:
    @pytest.mark.parametrize(
        ("model", "refuses"),
        [
            ("claude-opus-5-5", True),
            ("claude-fable-5-1", True),
            ("claude-sonnet-6", True),
            ("claude-sonnet-5", False),
            ("claude-sonnet-5-20260101", False),
            ("claude-haiku-5-5", False),
        ],
    )
    def test_they_are_known_by_name(self, api, connect, model, refuses):
        api.script(LOOKUP)
        ask(connect(f"anthropic:{model}"), choice=ToolChoice("required"))
        assert api.requests[0].choice == ("auto" if refuses else "required")

    def test_they_are_asked_in_a_message_that_later_requests_keep(self, api, connect):
        api.script(LOOKUP.thinking())
        turn = ask(connect(CLAUDE), choice=ToolChoice("required", "get_order")).turn
        ask(connect(CLAUDE), QUESTION, turn, results_for(turn))
        first, second = api.requests
        instruction = first.body["messages"][-1]
        assert instruction["role"] == "system"
        assert "get_order" in instruction["content"]
        assert second.body["messages"][:2] == first.body["messages"]
        assert first.system == second.system == "Be brief."

    @pytest.mark.parametrize(
        ("name", "reply"), [("", say("It shipped.")), ("get_order", call("search", query="x"))]
    )
    def test_a_reply_without_the_call_is_discarded(self, api, connect, name, reply):
        api.script(reply)
        with pytest.raises(ProviderError) as caught:
            ask(connect(CLAUDE), choice=ToolChoice("required", name))
        assert caught.value.retryable
