"""Responses that the real services once gave. Their licences keep them outside the project."""

import json
import re
from pathlib import Path

import pytest

from assistant.providers import errors
from assistant.providers.base import (
    ProviderError,
    ReplayRefusedError,
    Stop,
)
from tests.assistant.providers.hosted import (
    CLAUDE,
    COMPATIBLE,
    GEMINI,
    GPT,
    QUESTION,
    ask,
    request,
    results_for,
)
from tests.support.model_server import recorded

RECORDED = Path(__file__).parents[4] / "shared" / "reference" / "recorded"
RECORDED_COMPATIBLE = RECORDED.with_name("recorded-compatible")
pytestmark = pytest.mark.skipif(not RECORDED.is_dir(), reason=f"No recordings in {RECORDED}")

MODELS = {
    "anthropic-messages": CLAUDE,
    "openai-responses": GPT,
    "chat-completions": COMPATIBLE,
    "gemini-interactions": GEMINI,
}
SF = {"location": "San Francisco"}
FAMILY = [("retrieve_entity_info", {"name": n}) for n in ("Alice", "Bob", "Charlie", "Daisy")]

# How the text starts, the calls, and the input and output tokens, reasoning included.
REPLIES = {
    "parallel-calls-empty-arguments.sse": ("", [("pelican_name_generator", {})] * 2, 542, 62),
    "thinking-then-call.sse": ("", [("fixed_version", {})], 598, 92),
    "text-then-four-parallel-calls.json": ("I'll help you find out who is", FAMILY, 423, 202),
    "redacted-thinking.sse": ("I notice that you've sent", [], 92, 189),
    "single-call.sse": ("", [("get_capital", {"country": "France"})], 255, 16),
    "reasoning-then-call.sse": ("", [("final_result", {"result": 6666})], 53, 469),
    "commentary-phase-and-call.sse": (
        "I\u2019ll check the capital lookup tool",
        [("get_capital", {"country": "PotatoLand"})],
        63,
        69,
    ),
    "parallel-calls.json": (
        "",
        [("get_location", {"loc_name": name}) for name in ("Londos", "London")],
        0,
        0,
    ),
    "openai-parallel-calls.sse": ("", [("get_country", {}), ("get_product_name", {})], 364, 40),
    "openai-fragmented-arguments.sse": ("", [("get_capital", {"country": "UK"})], 53, 15),
    "mistral-no-index.sse": ("", [("weather", SF)], 124, 22),
    "glm-empty-name-in-later-delta.sse": (
        "",
        [("webSearchTool", {"query": "current Berlin weather"})],
        171,
        14,
    ),
    "qwen-empty-id-in-later-deltas.sse": ("", [("weather", SF)], 295, 22),
    "claude-compatible-index-starts-at-1.sse": (
        "Reading it.",
        [("read_file", {"path": "a.txt"})],
        0,
        0,
    ),
    "deepseek-reasoning-then-call.sse": ("", [("weather", SF)], 339, 83),
    "gemini-compatible-empty-call-id.json": ("", [("get_current_time", {})], 35, 109 - 35),
    "openrouter-reasoning-in-fragments.sse": ("2 + 2 = 4", [], 43, 36),
    "snowflake-no-finish-reason.sse": ("4", [], 22, 5),
    "together-think-tags.sse": ("Crossing the street safely", [], 10, 955),
    "thought-then-call.sse": ("", [("getWeather", SF)], 53, 15 + 65),
    "thought-then-call.json": ("", [("getWeather", SF)], 53, 15 + 41),
    "answer-after-result.sse": ("The weather in San Francisco right now is sunny", [], 161, 19),
}
# The error's class, its message, and some of its detail.
FAILURES = {
    "error-400-unsupported-effort.json": (ProviderError, errors.REJECTED, "xhigh"),
    "quota-error-mid-stream.sse": (ProviderError, errors.NO_CREDIT, "insufficient_quota"),
    "error-400-reasoning-without-following-item.json": (
        ReplayRefusedError,
        errors.REJECTED,
        "following item",
    ),
    "deepseek-error-400-no-tool-output.json": (ProviderError, errors.REJECTED, "call-a"),
    "openrouter-length-then-error.sse": (ProviderError, errors.REJECTED, "Token limit reached"),
    "groq-error-400-tool-use-failed.json": (ProviderError, errors.UNUSABLE, "tool_use_failed"),
}
STOPPED = {
    "max-tokens-inside-call.sse": (Stop.TRUNCATED, ["make_file"], 450, 124),
    "refusal-handmade.sse": (Stop.REFUSED, [], 18, 5),
}


@pytest.fixture
def play(api, connect):
    def play(name):
        [path] = *RECORDED.glob(f"*/{name}"), *RECORDED_COMPATIBLE.glob(name)
        api.script(recorded(path.read_bytes(), 400 if "error-400" in name else 200))
        return connect(MODELS.get(path.parent.name, COMPATIBLE))

    return play


def test_every_recording_is_covered():
    names = {path.name for folder in MODELS for path in (RECORDED / folder).iterdir()}
    names |= {path.name for path in RECORDED_COMPATIBLE.glob("*.sse")}
    assert names == {*REPLIES, *FAILURES, *STOPPED}


@pytest.mark.parametrize("name", REPLIES)
def test_a_recorded_reply_parses(play, name):
    text, calls, *tokens = REPLIES[name]
    reply = ask(play(name))
    assert reply.stop is Stop.DONE
    assert reply.turn.text.startswith(text) if text else not reply.turn.text
    assert [(call.name, json.loads(call.arguments)) for call in reply.turn.calls] == calls
    assert [reply.usage.input_tokens, reply.usage.output_tokens] == tokens


@pytest.mark.parametrize("name", FAILURES)
def test_a_recorded_failure_is_recognised(play, name):
    kind, message, detail = FAILURES[name]
    with pytest.raises(ProviderError) as caught:
        ask(play(name))
    error = caught.value
    assert (type(error), str(error), error.retryable) == (kind, message, message == errors.UNUSABLE)
    assert detail in error.detail


@pytest.mark.parametrize("name", STOPPED)
def test_a_recorded_early_stop_is_recognised(play, name):
    reply = ask(play(name))
    names, usage = [call.name for call in reply.turn.calls], reply.usage
    assert (reply.stop, names, usage.input_tokens, usage.output_tokens) == STOPPED[name]


def test_arguments_that_were_cut_short_are_not_completed(play):
    [call] = ask(play("max-tokens-inside-call.sse")).turn.calls
    with pytest.raises(json.JSONDecodeError):
        json.loads(call.arguments)


def test_cached_tokens_are_counted(play):
    assert ask(play("glm-empty-name-in-later-delta.sse")).usage.cache_read_tokens == 128


@pytest.mark.parametrize(
    ("name", "field", "lengths"),
    [
        ("thinking-then-call.sse", "signature", [524]),
        ("redacted-thinking.sse", "data", [744, 296]),
        ("reasoning-then-call.sse", "encrypted_content", [3896]),
        ("commentary-phase-and-call.sse", "phase", [len("commentary")]),
        ("deepseek-reasoning-then-call.sse", "reasoning_content", [191]),
        ("gemini-compatible-empty-call-id.json", "thought_signature", [352]),
        ("openrouter-reasoning-in-fragments.sse", "text", [51]),
        ("openrouter-reasoning-in-fragments.sse", "signature", [304]),
        ("thought-then-call.sse", "signature", [516, 0]),
        ("thought-then-call.json", "signature", [296, 0]),
    ],
)
def test_recorded_reasoning_is_in_the_next_request(play, name, field, lengths):
    provider = play(name)
    turn = ask(provider).turn
    body = json.dumps(provider.body(request(QUESTION, turn, results_for(turn))))
    values = re.findall(rf'"{field}": ("(?:[^"\\]|\\.)*")', body)
    assert [len(json.loads(value)) for value in values] == lengths
