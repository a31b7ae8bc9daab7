import json
import threading

import pytest

from assistant.providers.base import Call, ProviderError, Stop, ToolChoice, Usage
from tests.assistant.providers.hosted import (
    CLAUDE,
    COMPATIBLE,
    GEMINI,
    GPT,
    GPT_CHAT,
    OLDER_CLAUDE,
    ask,
    request,
)
from tests.support.model_server import call, raw_call, recorded, say

VERDICT = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}


def stream_of(*events):
    return recorded("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


def test_the_request_carries_the_prompt_the_tools_in_order_and_the_question(api, hosted):
    reply = ask(hosted)
    [seen] = api.requests
    assert (seen.system, seen.tools, seen.choice) == ("Be brief.", ["get_order", "search"], "auto")
    assert seen.history == [("user", "Where is my order?")]
    assert (reply.turn.text, reply.stop) == ("OK.", Stop.DONE)


def test_text_arrives_before_the_reply_ends(api, hosted):
    gate = threading.Event()
    api.script(say("It has shipped.").held(gate))
    stream = hosted.stream(request(timeout=5))
    assert next(piece for piece in stream if piece) == "It"
    gate.set()
    assert list(stream)[-1].turn.text == "It has shipped."


def test_an_abandoned_stream_leaves_the_provider_usable(api, hosted):
    api.script(say("One two.").held(threading.Event()))
    stream = hosted.stream(request(timeout=5))
    next(stream)
    stream.close()
    assert ask(hosted).turn.text == "OK."


def test_a_ping_lets_the_caller_check_its_deadline(api, connect):
    api.script(recorded(b'event: ping\ndata: {"type": "ping"}\n\n'))
    assert next(connect(CLAUDE).stream(request())) == ""


def test_parallel_calls_keep_their_order_and_thinking_stays_hidden(api, hosted):
    api.script((say("Søker… 🔎") + call("search", query="é") + call("get_order")).thinking())
    turn = ask(hosted).turn
    assert turn.text == "Søker… 🔎"
    assert turn.calls == (Call("search", '{"query": "\\u00e9"}'), Call("get_order", "{}"))


def test_half_a_surrogate_pair_is_replaced(api, hosted):
    api.script(say("a\ud83d") + raw_call("search", '{"query": "\ud83d"}'))
    turn = ask(hosted).turn
    assert (turn.text, turn.calls[0].arguments) == ("a\ufffd", '{"query": "\ufffd"}')


def test_usage_counts_the_whole_prompt_and_the_reasoning(api, hosted):
    api.script(say("Hi.").using(1000, 50, cache_read=700))
    assert ask(hosted).usage == Usage(1000, 50, 700, 0)


@pytest.mark.parametrize("model", [CLAUDE, GPT, GPT_CHAT])
def test_usage_counts_cache_writes(api, connect, model):
    api.script(say("Hi.").using(1000, 50, cache_read=700, cache_write=200))
    assert ask(connect(model)).usage == Usage(1000, 50, 700, 200)


def test_a_truncated_reply_lists_its_calls_as_written(api, hosted):
    api.script(raw_call("search", '{"query": "unfin').thinking().truncated())
    reply = ask(hosted)
    assert reply.stop is Stop.TRUNCATED
    assert (reply.turn.calls, reply.turn.items) == ((Call("search", '{"query": "unfin'),), "")


def test_a_refused_reply_has_no_calls(api, hosted):
    api.script((say("No.") + call("search", query="x")).refused())
    reply = ask(hosted)
    assert (reply.stop, reply.turn.calls, reply.turn.items) == (Stop.REFUSED, (), "")


@pytest.mark.parametrize(
    ("model", "reason", "stop"),
    [
        (CLAUDE, "stop_sequence", Stop.DONE),
        (CLAUDE, "pause_turn", Stop.PAUSED),
        (CLAUDE, "model_context_window_exceeded", Stop.TRUNCATED),
        (GPT, "content_filter", Stop.REFUSED),
        (GPT, "max_messages", Stop.TRUNCATED),
        (GPT, "steered", Stop.TRUNCATED),
        (GPT, "reasoning_deadline_exceeded", Stop.TRUNCATED),
        (GPT_CHAT, "function_call", Stop.DONE),
        (COMPATIBLE, "model_length", Stop.TRUNCATED),
        (GEMINI, "budget_exceeded", Stop.TRUNCATED),
        (GEMINI, "requires_continuation", Stop.TRUNCATED),
    ],
)
def test_each_stop_reason_has_its_meaning(api, connect, model, reason, stop):
    api.script(say("So far.").stopped(reason))
    assert ask(connect(model)).stop is stop
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (CLAUDE, "schema_enforcement_failed"),
        (CLAUDE, "a_future_reason"),
        (COMPATIBLE, "error"),
        (GEMINI, "failed"),
        (GEMINI, "cancelled"),
    ],
)
def test_a_reply_that_ends_badly_is_discarded_with_its_calls(api, connect, model, reason):
    api.script(call("search", query="x").stopped(reason))
    with pytest.raises(ProviderError, match="could not be used") as caught:
        ask(connect(model))
    assert caught.value.retryable


@pytest.mark.parametrize("model", [OLDER_CLAUDE, GPT, GPT_CHAT, COMPATIBLE, GEMINI])
@pytest.mark.parametrize(
    ("choice", "sent"),
    [
        (ToolChoice("none", parallel=False), "none"),
        (ToolChoice("required"), "required"),
        (ToolChoice("required", "search"), "search"),
    ],
)
def test_the_tool_choice_is_sent_with_every_tool_still_listed(api, connect, model, choice, sent):
    ask(connect(model), choice=choice)
    assert (api.requests[0].choice, api.requests[0].tools) == (sent, ["get_order", "search"])


def test_a_choice_without_tools_is_left_out(api, hosted):
    ask(hosted, tools=[], choice=ToolChoice("required", parallel=False))
    assert api.requests[0].choice == "auto"


@pytest.mark.parametrize("model", [CLAUDE, GPT, GPT_CHAT, COMPATIBLE])
def test_parallel_calls_can_be_turned_off(api, connect, model):
    ask(connect(model))
    ask(connect(model), choice=ToolChoice(parallel=False))
    assert [seen.parallel for seen in api.requests] == [True, False]


def test_an_output_schema_goes_through_native_structured_output(api, hosted):
    api.script(say('{"ok": true}'))
    assert ask(hosted, tools=[], output_schema=VERDICT).turn.text == '{"ok": true}'
    assert api.requests[0].output_schema["properties"] == VERDICT["properties"]


def test_claude_is_not_sent_an_output_schema_that_it_would_refuse(api, connect):
    schema = {"type": "object", "properties": {"extra": {"type": "object"}}}
    with pytest.raises(ProviderError) as caught:
        ask(connect(CLAUDE), output_schema=schema)
    assert "extra allows fields of any name" in caught.value.detail
    assert not api.requests


@pytest.mark.parametrize(("schema", "text"), [(None, "Checking.\n\n{}"), (VERDICT, "{}")])
def test_commentary_is_a_paragraph_of_its_own_and_stays_out_of_json(api, connect, schema, text):
    def message(phase, words):
        content = [{"type": "output_text", "text": words}]
        return {"type": "message", "id": phase, "phase": phase, "content": content}

    output = [message("commentary", "Checking."), message("final_answer", "{}")]
    api.script(recorded(json.dumps({"status": "completed", "output": output}).encode()))
    assert ask(connect(GPT), output_schema=schema).turn.text == text


@pytest.mark.parametrize("model", [GPT, GPT_CHAT, GEMINI])
def test_nothing_is_stored_with_the_provider(api, connect, model):
    ask(connect(model))
    assert api.requests[0].body["store"] is False


@pytest.mark.parametrize("model", [GPT, GPT_CHAT])
def test_openai_gets_a_steady_cache_key_that_hides_ours(api, connect, model):
    for key in ("a" * 99, "a" * 99, "b"):
        ask(connect(model), cache_key=key)
    first, again, other = (seen.body["prompt_cache_key"] for seen in api.requests)
    assert first == again != other
    assert "aaaaaaaa" not in first


def test_claude_caches_the_prompt_and_the_conversation(api, connect):
    ask(connect(CLAUDE))
    body = api.requests[0].body
    assert body["cache_control"] == body["system"][-1]["cache_control"] == {"type": "ephemeral"}


def test_a_compatible_server_gets_only_the_common_fields(api, connect):
    ask(connect(COMPATIBLE), cache_key="a")
    body = api.requests[0].body
    assert body.keys() == {"model", "messages", "tools", "stream", "stream_options", "max_tokens"}
    assert "strict" not in body["tools"][0]["function"]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
@pytest.mark.parametrize("ids", [("a", "b"), ("", "")])
def test_calls_that_a_server_does_not_number_stay_apart(api, connect, index, ids):
    fragments = [
        {"id": ids[0], "function": {"name": "search", "arguments": '{"query":'}},
        {"id": ids[0], "function": {"name": "search", "arguments": '"x"}'}},
        {"id": ids[1], "function": {"name": "get_order", "arguments": ""}},
    ]
    chunks = [{"choices": [{"delta": {"tool_calls": [index | f]}}]} for f in fragments]
    api.script(stream_of(*chunks, {"choices": [{"finish_reason": "stop"}]}))
    calls = ask(connect(COMPATIBLE)).turn.calls
    assert calls == (Call("search", '{"query":"x"}'), Call("get_order", "{}"))


def test_a_refusal_in_its_own_field_is_shown(api, connect):
    api.script(stream_of({"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]}))
    reply = ask(connect(GPT_CHAT))
    assert (reply.turn.text, reply.stop) == ("No.", Stop.REFUSED)


def test_content_in_parts_shows_only_its_text(api, connect):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hi."}]
    api.script(stream_of({"choices": [{"delta": {"content": parts}, "finish_reason": "stop"}]}))
    assert ask(connect(COMPATIBLE)).turn.text == "Hi."
