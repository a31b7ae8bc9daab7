"""No test here may use the database, so each also shows that the check stores nothing."""

import re
from decimal import Decimal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.support.model_server import call, fail, overflow, raw_call, say

CLAUDE, COMPATIBLE = "anthropic:claude-sonnet-5-6", "openai-chat:test-model"
PROTOCOLS = [CLAUDE, "openai:gpt-6-sol", COMPATIBLE, "gemini:gemini-flash-latest"]
# Each step, and words in the last thing that one of its requests holds.
STEPS = {
    "Streaming": "Count",
    "A read": "code of parcel",
    "Parallel calls": "both",
    "A pause": "back to its sender",
    "A message during the pause": "done yet",
    "A late action_update": "return_code",
    "Structured output": "weighs",
    "A cached second turn": "door code",
}


def capable(seen):
    kind, text = seen.history[-1]
    if seen.output_schema or "weighs" in text:
        return say('{"parcel_id": "P-104", "kilograms": 12}')
    if not seen.tools:
        return say(seen.system[:22]).using(5000, 9, cache_read=4900 * (len(seen.history) > 1))
    if kind == "result":
        return say(" ".join(item[1] for item in seen.history[-2:] if item[0] == "result"))
    if parcels := re.findall(r"P-\d+", text):
        tool = "return_parcel" if "sender" in text else "get_pickup_code"
        return sum((call(tool, parcel_id=one) for one in reversed(parcels)), say(""))
    return say("One, two, three.")


@pytest.fixture
def check(model, settings):
    def check(name, faults=None):
        def respond(seen):
            found = [
                reply for words, reply in (faults or {}).items() if words in seen.history[-1][1]
            ]
            return found[0] if found else capable(seen).thinking()

        settings.SAYSO_MODEL, model.responder = name, respond
        output = StringIO()
        try:
            call_command("models", "check", stdout=output)
        except CommandError as error:
            return error.returncode, output.getvalue()
        return 0, output.getvalue()

    return check


def steps(output, verdict):
    return re.findall(rf"^  {verdict} +(\S.*?)  ", output, re.MULTILINE)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_capable_model_passes_each_step(check, model, name):
    code, output = check(name)
    assert (code, steps(output, "ok")) == (0, list(STEPS))
    assert len(model.requests) == 11


@pytest.mark.parametrize(
    "server", ["deepseek", "kimi", "groq/", "openrouter/", "mistral", "snowflake/", "objects/"]
)
def test_a_compatible_server_passes_with_its_own_ways(check, model, server):
    code, output = check(f"openai-chat:{server}-checked")
    assert (code, steps(output, "ok")) == (0, list(STEPS))
    # Sayso learns a server's demands from its refusals.
    model.refusals.clear()


@pytest.mark.parametrize(
    ("name", "failed"), [("tags/a", []), ("opened/a-think", []), ("opened/a", ["Streaming"])]
)
def test_reasoning_in_the_text_fails_only_if_it_was_shown(check, name, failed):
    _, output = check(f"openai-chat:{name}", {"Count": say("One, two.").thinking()})
    assert steps(output, "failed") == failed


@pytest.mark.parametrize("name", ["stranger", "opened/stranger"])
def test_a_model_whose_first_reply_is_held_back_passes(check, monkeypatch, name):
    monkeypatch.delenv("SAYSO_MODEL_LACKS")
    counting = say("One, two.").thinking() if "opened" in name else say("One, two.")
    code, output = check(f"openai-chat:{name}", {"Count": counting})
    assert (code, steps(output, "ok")) == (0, list(STEPS))


def test_each_line_has_its_cost(check, settings):
    settings.SAYSO_PRICES = {COMPATIBLE: {"input": Decimal(10), "output": Decimal(100)}}
    _, output = check(COMPATIBLE)
    assert re.search(r"A read +240 tokens  \$0.0060", output)
    assert re.search(r"Total +11,098 tokens  \$0.1288", output)


@pytest.mark.parametrize("name", PROTOCOLS)
@pytest.mark.parametrize("step", STEPS)
def test_a_refusal_fails_its_own_step_in_the_providers_words(check, name, step):
    code, output = check(name, {STEPS[step]: fail(400, message="Their\x1b words.")})
    assert (code, steps(output, "failed")) == (1, [step])
    assert "Their  words." in output
    assert "_BASE_URL" in output
    assert len(steps(output, "skipped")) == (2 if step == "A pause" else 0)


LOOKUP = call("get_pickup_code", parcel_id="P-102")
FAULTS = [
    ("Count", say("Forty."), "one piece"),
    ("Count", say("One, two").cut(), "proxy"),
    ("Count", say("One, two").truncated(), "output limit"),
    ("Count", say("No.").refused(), "content filter"),
    ("Count", say(""), "empty"),
    ("Count", fail(429), "rate limit"),
    ("Count", fail(400, message="x does not support tools"), "supports tool calls"),
    ("Count", fail(400, message="requires --enable-auto-tool-choice"), "Start vLLM"),
    ("code of parcel", say("<tool_call>"), "called no tool"),
    ("code of parcel", raw_call("get_pickup_code", '{"parcel'), "wrong call"),
    ("7341", say("I do not know."), "leaves out the tool's result"),
    ("both", LOOKUP, "SAYSO_PARALLEL_CALLS=false"),
    ("both", LOOKUP + LOOKUP, "same call twice"),
    ("done yet", call("return_parcel", parcel_id="P-101"), "called return_parcel"),
    ("return_code", say("Still waiting."), "leaves out the tool's result"),
    ("return_code", fail(400, message="Missing a thought_signature."), "gateway"),
    ("weighs", say("It is 12 kg."), "does not fit the schema"),
    ("weighs", say('{"parcel_id": "P-1", "kilograms": 1}'), "wrong values"),
    ("door code", say("Which door?"), "OLLAMA_CONTEXT_LENGTH"),
    ("door code", overflow(), "SAYSO_CONTEXT_WINDOW"),
]


@pytest.mark.parametrize("name", PROTOCOLS)
@pytest.mark.parametrize(("words", "reply", "named"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_each_fault_is_named(check, name, words, reply, named):
    code, output = check(name, {words: reply})
    assert (code, len(steps(output, "failed"))) == (1, 1)
    assert named in output


def test_reasoning_that_reaches_the_reply_is_named(check):
    assert "reasoning parser" in check(CLAUDE, {"Count": say("<think>Hm.</think> One.")})[1]


@pytest.mark.parametrize(
    ("name", "verdict"), [(CLAUDE, "failed"), (COMPATIBLE, "note"), ("anthropic:qwen3", "note")]
)
def test_no_caching_fails_only_where_it_is_promised(check, name, verdict):
    code, output = check(name, dict.fromkeys(["again", "once more"], say("3078")))
    assert (code, steps(output, verdict)) == (verdict == "failed", ["A cached second turn"])


def test_a_server_that_counts_nothing_has_no_known_cost(check):
    code, output = check(CLAUDE, {"Count": say("One, two.").using(0, 0)})
    assert (code, steps(output, "note")) == (0, ["Streaming"])
    assert re.search("Total.*cost unknown", output)


def test_a_wrong_key_is_tried_once_and_not_shown(check, model):
    code, output = check(CLAUDE, {"": fail(401, message=model.env["ANTHROPIC_API_KEY"])})
    assert (code, len(model.requests)) == (1, 1)
    assert "Set ANTHROPIC_API_KEY" in output
    assert "loopback" not in output


def test_parallel_calls_are_not_asked_for_when_they_are_off(check, settings):
    settings.SAYSO_PARALLEL_CALLS = False
    code, output = check(CLAUDE)
    assert (code, steps(output, "skipped")) == (0, ["Parallel calls"])


def test_every_model_is_tried_once_even_after_one_that_cannot_load(check, settings):
    settings.SAYSO_FALLBACK_MODEL = "nonsense"
    settings.SAYSO_ASSISTANT_MODELS = [CLAUDE, COMPATIBLE]
    code, output = check(CLAUDE)
    assert (code, steps(output, "failed"), steps(output, "ok")) == (1, ["Settings"], [*STEPS] * 2)
    assert "not a model name" in output


def test_with_no_model_nothing_passes(check):
    assert check("") == (1, "")
