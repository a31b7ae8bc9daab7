"""Every reply is held to the output limit, whether or not its server keeps to it."""

import json
import threading

import pytest

from assistant.providers.base import ContextOverflowError, ModelTurn, Stop
from tests.assistant.providers.hosted import COMPATIBLE, GPT_CHAT, ask, request
from tests.support.model_server import call, fail, recorded, say

LIMIT = 200


@pytest.fixture
def limited(hosted, monkeypatch):
    monkeypatch.setattr(hosted, "max_output_tokens", LIMIT)
    return hosted


def limits_sent(api):
    return [{k: v for k, v in seen.body.items() if k.startswith("max_")} for seen in api.requests]


@pytest.mark.parametrize(
    ("model", "field"), [(COMPATIBLE, "max_tokens"), (GPT_CHAT, "max_completion_tokens")]
)
def test_chat_completions_are_sent_the_limit_by_the_name_they_take(api, connect, model, field):
    ask(connect(model))
    assert limits_sent(api) == [{field: 16_000}]


@pytest.mark.parametrize(
    ("message", "then"),
    [
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", {}),
        (
            "This model's maximum context length is 6048 tokens. However, you requested 16568 "
            "tokens (568 in the messages, 16000 in the completion).",
            {},
        ),
        (
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
            {"max_completion_tokens": 16_000},
        ),
    ],
)
def test_a_server_that_refuses_the_limit_still_answers(api, connect, message, then):
    api.script(fail(400, message=message), say("Hi."))
    assert ask(connect(COMPATIBLE)).turn.text == "Hi."
    assert limits_sent(api) == [{"max_tokens": 16_000}, then]


def test_a_prompt_that_is_too_long_with_no_limit_either_is_an_overflow(api, connect):
    message = "The maximum context length is 10 tokens (568 in the messages, 0 in the completion)."
    api.responder = lambda seen: fail(400, message=message)
    with pytest.raises(ContextOverflowError):
        ask(connect(COMPATIBLE))
    assert len(api.requests) == 2


def test_a_reply_of_just_the_limit_is_whole(api, limited):
    api.script(say(" something" * LIMIT))
    reply = ask(limited)
    assert (reply.stop, len(reply.turn.text.split())) == (Stop.DONE, LIMIT)


def test_text_is_cut_at_the_limit_and_its_call_is_dropped(api, limited):
    api.script(say("word " * 5 * LIMIT) + call("search", query="a"))
    reply = ask(limited)
    assert (reply.stop, reply.turn.calls, reply.turn.items) == (Stop.TRUNCATED, (), "")
    assert len(reply.turn.text.split()) == LIMIT


@pytest.mark.parametrize(
    "long",
    [
        call("search", query="a") + call("search", query="word " * 5 * LIMIT),
        call("search", query="a").thinking("word " * 5 * LIMIT),
    ],
    ids=["arguments", "reasoning"],
)
def test_what_is_not_shown_counts_too_and_the_end_is_not_waited_for(api, limited, long):
    api.script(long.held(threading.Event()))
    reply = ask(limited, timeout=10)
    assert (reply.stop, reply.turn) == (Stop.TRUNCATED, ModelTurn())


def test_reasoning_that_comes_under_two_names_counts_once(api, connect):
    details = [{"type": "reasoning.text", "text": " word", "format": "unknown", "index": 0}]
    thought = {"delta": {"role": "assistant", "reasoning": " word", "reasoning_details": details}}
    choices = [*[thought] * 50, {"delta": {}, "finish_reason": "stop"}]
    frames = [f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices]
    api.script(recorded("".join(frames).encode()))
    counts = []
    list(connect(COMPATIBLE).stream(request(on_output=counts.append)))
    assert counts[-1] == 50
