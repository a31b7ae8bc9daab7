"""The ways of compatible servers. The model's name chooses which the test server has."""

import json
import re
import threading
from dataclasses import replace

import genai_prices
import pytest

from assistant.loop import budget
from assistant.providers import errors, load, think_tags
from assistant.providers.base import (
    Call,
    ContextOverflowError,
    ModelTurn,
    ReplayRefusedError,
    Stop,
    Usage,
    UserTurn,
)
from assistant.providers.prices import list_price, listed_window
from assistant.providers.think_tags import Answer
from tests.assistant.providers.hosted import (
    CLAUDE,
    COMPATIBLE,
    GPT,
    QUESTION,
    ask,
    request,
    results_for,
)
from tests.assistant.providers.test_failures import failure
from tests.assistant.providers.test_replay import LOOKUP, UPDATE
from tests.assistant.providers.test_replies import VERDICT, stream_of
from tests.support.model_server import fail, overflow, raw_call, recorded, say

SHIPPED = say("It has shipped.")
USAGE = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 5}}


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def searching(arguments):
    return delta(tool_calls=[{"function": {"name": "search", "arguments": arguments}}])


def piece_count(provider):
    return sum(map(bool, list(provider.stream(request()))[:-1]))


@pytest.fixture
def serve(api):
    """Makes a provider that has learnt nothing yet."""
    return lambda model: load(f"openai-chat:{model}")


class TestThinkTags:
    @pytest.mark.parametrize(
        ("written", "may_be_open", "shown"),
        [
            ("<think>Secret.</think>\n\nHi.", False, "Hi."),
            ("\n<think>Secret.</think>Hi.", False, "Hi."),
            ("<thinking>Secret </think> too.</thinking>Hi.", False, "Hi."),
            ("One. <think>Secret.</think>Two.<think>More.</think>", False, "One. Two."),
            ("<think>Secret.</think>Hi.</think>", False, "Hi."),
            ("<think>Never closed.", False, ""),
            ("Hi.\n<think>Never closed.", False, "Hi.\n"),
            ("Secret.\n</think>\n\nHi.", True, "Hi."),
            ("Secret <thought> too. </think>Hi.", True, "Hi."),
            ("<think>Secret.</think>Hi.", True, "Hi."),
            ("<think>Never closed.", True, ""),
            ("No reasoning <b>at all</b>.", True, None),
            ("1 < 2, <b>, <thin ice> and <th", False, None),
            ("Write `<think>` and `</think>`.", False, None),
            ("Write `<think>a</think>`, [this] or [TH", False, None),
            ("Let me check. <think>Secret, never closed", False, "Let me check. "),
            ("Run `x`<think>Secret `y`</think>.", False, "Run `x`."),
            ("<think>```\nSecret\n```</think>Hi.", False, "Hi."),
            ("<think>I must end with `</think>` Secret</think>Hi.", False, "Hi."),
            ("I must end with `</think>` Secret </think> Hi.", True, "Hi."),
            ("<seed:think>Secret.</seed:think>Hi.", False, "Hi."),
            ("[THINK]Secret.[/THINK]Hi.", False, "Hi."),
            ("[THINK]Secret.[/THINK]Hi.", True, "Hi."),
            ("<mm:think>Secret.</mm:think>Hi.", False, "Hi."),
            ("</mm:think>Hi.", True, "Hi."),
            ("<|channel>thought\nSecret.<channel|>Hi.", False, "Hi."),
            ("Secret.<|close|>think Hi.", True, "Hi."),
            ("One. [THINK]Secret.[/THINK]Two.", True, "One. Two."),
        ],
    )
    def test_only_the_answer_shows_however_it_is_split(self, written, may_be_open, shown):
        for size in range(1, len(written) + 1):
            answer = Answer(may_be_open=may_be_open)
            pieces = [answer.add(written[n : n + size]) for n in range(0, len(written), size)]
            streamed = "".join(pieces) + answer.end(is_final=True)
            assert streamed == str(answer) == (written if shown is None else shown)

    @pytest.mark.parametrize(
        ("written", "is_final", "kept"),
        [
            ("Secret, so answer. </think> Hi.", True, "Hi."),
            ("Secret.[/THINK]Hi.", True, "Hi."),
            ("<think>a</think>Secret.</think>Hi.", True, "Hi."),
            ("<think>a</think>Secret.</think>\n", False, ""),
        ],
    )
    def test_a_lone_closing_tag_takes_back_what_came_before(self, written, is_final, kept):
        for size in range(1, len(written) + 1):
            answer = Answer(may_be_open=False)
            for n in range(0, len(written), size):
                answer.add(written[n : n + size])
            answer.end(is_final=is_final)
            assert str(answer) == kept

    @pytest.mark.parametrize("protocol", ["openai", "anthropic", "gemini"])
    @pytest.mark.parametrize(("model", "opening"), [("qwen3", "<think>"), ("qwq", "")])
    def test_the_other_apis_hide_it_too(self, api, protocol, model, opening):
        written = f"{opening}Secret.</think>Shipped."
        api.script(say(written))
        turn = ask(load(f"{protocol}:{model}")).turn
        assert turn.text == "Shipped."
        assert written in turn.items

    @pytest.mark.parametrize("protocol", ["openai", "anthropic", "gemini"])
    def test_the_other_apis_own_reasoning_ends_the_wait(self, api, protocol):
        api.script((say("Looking.") + LOOKUP).thinking())
        assert ask(load(f"{protocol}:qwq")).turn.text == "Looking."

    @pytest.mark.parametrize("model", [CLAUDE, GPT])
    def test_the_makers_own_models_are_not_filtered(self, api, connect, model):
        api.script(say("A <think> tag."))
        assert ask(connect(model)).turn.text == "A <think> tag."

    @pytest.mark.parametrize("model", ["tags/m", "tags/DeepSeek-R1", "opened/QwQ-32B"])
    def test_reasoning_is_hidden_and_goes_back_as_it_came(self, api, serve, model):
        api.script((say("Looking.") + LOOKUP).thinking("Offer 20% off."))
        provider = serve(model)
        turn = ask(provider).turn
        ask(provider, QUESTION, turn, results_for(turn))
        assert turn.text == "Looking."
        assert api.requests[1].history[1][1].endswith("Offer 20% off.\n</think>\n\nLooking.")

    @pytest.mark.parametrize(
        ("model", "reply"),
        [("m", SHIPPED), ("qwq", SHIPPED.thinking()), ("groq/qwq", SHIPPED.thinking())],
    )
    def test_text_waits_only_where_it_may_be_reasoning(self, api, serve, model, reply):
        api.script(reply.held(threading.Event()))
        assert next(piece for piece in serve(model).stream(request(timeout=5)) if piece) == "It"

    @pytest.mark.parametrize("reply", [say("Secret").truncated(), say("Secret") + LOOKUP])
    def test_reasoning_that_was_never_closed_is_hidden(self, api, serve, reply):
        api.script(reply)
        assert ask(serve("qwq")).turn.text == ""

    def test_a_model_under_another_name_is_known_by_its_latest_replies(
        self, api, serve, monkeypatch
    ):
        monkeypatch.setattr(think_tags, "WARY_REPLIES", 2)
        provider = serve("opened/ours")
        api.script(SHIPPED.thinking(), SHIPPED, SHIPPED.thinking(), SHIPPED, SHIPPED)
        assert list(provider.stream(request()))[-1].turn.text == "It has shipped."
        for _ in range(4):
            *pieces, reply = provider.stream(request())
            assert "".join(pieces) == reply.turn.text == "It has shipped."
        api.script(SHIPPED.held(threading.Event()))
        assert next(piece for piece in provider.stream(request(timeout=5)) if piece) == "I"

    @pytest.mark.parametrize("protocol", ["openai-chat", "openai", "anthropic", "gemini"])
    def test_a_strangers_first_reply_waits_for_a_closing_tag(self, api, monkeypatch, protocol):
        monkeypatch.delenv("SAYSO_MODEL_LACKS")
        api.script(say("Offer 20% off. </think> Shipped."))
        assert ask(load(f"{protocol}:ours")).turn.text == "Shipped."

    def test_one_reply_without_it_lets_the_rest_stream(self, api, serve, monkeypatch):
        monkeypatch.delenv("SAYSO_MODEL_LACKS")
        api.responder = lambda seen: SHIPPED
        assert [piece_count(serve("ours")), piece_count(serve("gpt-6-sol"))] == [1, 3]
        provider = serve("ours")
        assert [piece_count(provider) for _ in range(2)] == [1, 3]

    def test_a_model_that_closed_twice_is_held_for_a_while(self, api, serve, monkeypatch):
        monkeypatch.setattr(think_tags, "WARY_REPLIES", 2)
        twice = say("<think>Hm.</think> Offer 20% off. </think> Shipped.")
        api.script(twice, twice, SHIPPED, SHIPPED, SHIPPED)
        provider = serve("ours")
        list(provider.stream(request()))
        assert ask(provider).turn.text == "Shipped."
        assert [piece_count(provider) for _ in range(3)] == [1, 1, 3]

    def test_structured_output_keeps_tags_in_its_strings(self, api, serve):
        text = '{"quote": "<think>a</think>"}'
        api.script(say(text))
        assert list(serve("m").stream(request(output_schema=VERDICT)))[-1].turn.text == text


class TestNoFinishReason:
    def test_usage_and_done_make_a_reply_whole(self, api, serve):
        api.script(SHIPPED + LOOKUP)
        reply = ask(serve("snowflake/m"))
        assert (reply.stop, reply.turn.text, len(reply.turn.calls)) == (Stop.DONE, SHIPPED.text, 1)

    @pytest.mark.parametrize("ending", ["", "[DONE]", json.dumps(USAGE)])
    def test_one_of_them_is_not_enough(self, api, connect, ending):
        called = delta(tool_calls=[{"function": {"name": "search", "arguments": "{}"}}])
        lines = filter(None, [json.dumps(called), ending])
        api.script(recorded("".join(f"data: {line}\n\n" for line in lines).encode()))
        assert str(failure(connect(COMPATIBLE))) == errors.CUT_OFF

    @pytest.mark.parametrize(
        "events",
        [
            [USAGE | delta(content="So"), searching("")],
            [USAGE | delta(content="So"), searching("{}")],
            [USAGE | delta(content="Your refund is n"), delta(content="o")],
            [USAGE | delta(content="Your refund is n")],
            [USAGE | searching("{}")],
            [searching(""), USAGE],
        ],
    )
    def test_a_running_count_or_a_bare_name_is_a_cut_reply(self, api, connect, events):
        lines = [*map(json.dumps, events), "[DONE]"]
        api.script(recorded("".join(f"data: {line}\n\n" for line in lines).encode()))
        assert str(failure(connect(COMPATIBLE))) == errors.CUT_OFF

    def test_half_a_call_is_a_cut_reply(self, api, serve):
        api.script(LOOKUP + raw_call("search", '{"query": "unfin'))
        assert str(failure(serve("snowflake/m"))) == errors.CUT_OFF

    def test_a_reply_that_used_the_whole_limit_is_truncated(self, api, serve):
        provider = serve("snowflake/m")
        api.script(LOOKUP.using(10, provider.max_output_tokens))
        assert ask(provider).stop is Stop.TRUNCATED


def test_arguments_may_come_as_an_object(api, serve):
    api.script(LOOKUP + raw_call("search", "{}"))
    provider = serve("objects/m")
    turn = ask(provider).turn
    assert turn.calls == (Call("get_order", '{"order_id": "ORD-1042"}'), Call("search", "{}"))
    assert ask(provider, QUESTION, turn, results_for(turn)).turn.text == "OK."


class TestOpenRouter:
    def test_fragments_go_back_as_one_signed_block(self, api, serve):
        api.script(LOOKUP.thinking("Look it up."))
        provider = serve("openrouter/m")
        turn = ask(provider).turn
        ask(provider, QUESTION, turn, results_for(turn))
        [block] = api.requests[1].body["messages"][2]["reasoning_details"]
        assert block["text"] == "Look it up."

    def test_separate_blocks_stay_apart(self, api, connect):
        blocks = [
            {"type": "reasoning.text", "index": 0, "text": "a", "signature": "A"},
            {"type": "reasoning.text", "index": 0, "text": "b"},
            {"type": "reasoning.text", "index": 1, "text": "c"},
            {"type": "reasoning.encrypted", "index": 1, "data": "d"},
            {"type": "reasoning.encrypted", "index": 1, "data": "e"},
        ]
        summary = {"type": "reasoning.summary", "index": 1, "summary": "f"}
        deltas = [delta(reasoning_details=[block]) for block in (*blocks, summary, summary)]
        api.script(stream_of(*deltas, delta("stop", content="Hi.")))
        kept = json.loads(ask(connect(COMPATIBLE)).turn.items)["reasoning_details"]
        assert kept == [*blocks, summary | {"summary": "ff"}]

    def test_the_real_error_is_read(self, api, serve):
        provider = serve("openrouter/m")
        api.script(fail(400, message="Their words."), overflow(), SHIPPED.thinking("Fine."))
        assert "Their words." in failure(provider).detail
        assert isinstance(failure(provider), ContextOverflowError)
        turn = ask(provider).turn
        with pytest.raises(ReplayRefusedError):
            ask(provider, QUESTION, replace(turn, items=turn.items.replace("Fine", "")), QUESTION)


def test_groqs_usage_is_read(api, serve):
    api.script(SHIPPED.using(1000, 50, cache_read=700))
    assert ask(serve("groq/m")).usage == Usage(1000, 50, 700)


def test_usage_inside_the_choice_is_read(api, connect):
    usage = {"prompt_tokens": 9, "completion_tokens": 5, "cached_tokens": 4}
    api.script(stream_of({"choices": [{"finish_reason": "stop", "usage": usage}]}))
    assert ask(connect(COMPATIBLE)).usage == Usage(9, 5, 4)


@pytest.mark.parametrize(
    "event",
    [
        delta("stop") | {"x_groq": {"error": "over_capacity"}},
        {"choices": [{"error": {"code": 502, "message": "over_capacity"}}]},
    ],
)
def test_an_error_in_a_servers_own_field_fails_the_reply(api, connect, event):
    api.script(stream_of(delta(content="So"), event))
    error = failure(connect(COMPATIBLE))
    assert error.retryable
    assert "over_capacity" in error.detail


class TestQuirks:
    @pytest.mark.parametrize(
        ("model", "refusals"), [("kimi-k2.5", 0), ("deepseek-v4-pro", 0), ("groq/kimi-k2", 1)]
    )
    def test_turns_without_reasoning_are_accepted(self, api, serve, model, refusals):
        provider = serve(model)
        api.script(LOOKUP)
        turn = ask(provider).turn
        for _ in range(2):
            ask(provider, QUESTION, turn, results_for(turn), ModelTurn("Asked."), *UPDATE)
        assert len(api.refusals) == refusals

    def test_a_server_may_ask_for_reasoning_under_any_name(self, api, serve):
        api.script(fail(400, message="thinking is enabled but reasoning_content is missing"))
        ask(serve("ours"), QUESTION, *UPDATE)
        assert api.requests[1].body["messages"][2]["reasoning_content"] == " "

    def test_a_refused_schema_goes_into_the_prompt(self, api, serve):
        provider = serve("deepseek-chat")
        for _ in range(2):
            ask(provider, tools=[], output_schema=VERDICT)
        assert len(api.refusals) == 1
        assert api.requests[-1].body["response_format"] == {"type": "json_object"}
        assert json.dumps(VERDICT) in api.requests[-1].system

    @pytest.mark.parametrize(
        "turns",
        [
            [QUESTION, UserTurn("Hello?")],
            [QUESTION, ModelTurn(), UserTurn("Hello?")],
            [QUESTION, *UPDATE, UserTurn("Well?"), UserTurn("Hello?")],
            [QUESTION, ModelTurn("Asked."), *UPDATE, ModelTurn("Sent it."), UserTurn("Hello?")],
            [ModelTurn("Welcome."), UserTurn("Hello?")],
        ],
    )
    def test_roles_alternate_for_a_template_that_insists(self, api, serve, turns):
        provider = serve("mistral-small")
        for _ in range(2):
            ask(provider, *turns)
        assert len(api.refusals) == 1
        sent = ".*".join(turn.text for turn in turns if getattr(turn, "text", ""))
        assert re.search(sent.replace("?", r"\?"), str(api.requests[-1].history))

    def test_a_refusal_that_is_mended_is_not_logged_as_a_failure(self, api, serve, caplog):
        ask(serve("mistral-small"), QUESTION, QUESTION)
        assert len(api.refusals) == 1
        assert "To mend it" not in caplog.text

    def test_a_refusal_inside_the_stream_teaches_too(self, api, serve):
        api.script(stream_of({"error": {"message": "Conversation roles must alternate"}}))
        ask(serve("ours"), QUESTION, UserTurn("Hello?"))
        assert api.requests[1].history == [("user", "Where is my order?\n\nHello?")]

    def test_a_refusal_that_stays_is_reported_and_teaches_nothing(self, api, serve):
        provider = serve("ours")
        api.script(*[fail(400, message="Conversation roles must alternate")] * 2)
        assert str(failure(provider)) == errors.REJECTED
        ask(provider, QUESTION, QUESTION)
        assert [len(seen.history) for seen in api.requests] == [1, 1, 2]


class TestPrices:
    """The addresses are only compared with the price list: nothing is sent."""

    COUNTS = genai_prices.Usage(input_tokens=1000, output_tokens=1000)

    @pytest.mark.parametrize(
        ("address", "name", "seller"),
        [
            ("", "gpt-4o", "openai"),
            ("http://localhost:4000/v1", "gpt-4o", "openai"),
            ("https://api.deepseek.com/v1", "deepseek-chat", "deepseek"),
            ("https://api.groq.com/openai/v1", "openai/gpt-oss-120b", "groq"),
            ("https://openrouter.ai/api/v1", "deepseek/deepseek-r1", "openrouter"),
        ],
    )
    def test_the_price_is_the_servers(self, monkeypatch, address, name, seller):
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        listed = genai_prices.calc_price(self.COUNTS, name, provider_id=seller).total_price
        assert list_price("openai-chat", name, self.COUNTS) == listed > 0

    def test_the_window_is_the_servers_too(self, api, serve):
        assert listed_window("deepseek-v4-pro", "https://api.deepseek.com/v1", 1) > 128_000
        assert listed_window("openai/gpt-oss-120b", "https://api.groq.com/openai/v1", 1) > 128_000
        assert serve("deepseek-v4-pro").context_window == 128_000
        assert serve("gpt-5.5").context_window > 128_000

    @pytest.mark.parametrize("protocol", ["openai-chat", "openai", "anthropic"])
    @pytest.mark.parametrize("name", ["deepseek-r1:8b", "gpt-oss-120b", "mistral-small-latest"])
    def test_an_open_model_on_ones_own_server_has_no_price(self, api, protocol, name):
        assert budget.cost(f"{protocol}:{name}", Usage(1000, 1000)) is None
