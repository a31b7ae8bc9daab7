"""The local model in the real loop, with a scripted engine: large catalogues and pasted text."""

import json
import time
from types import SimpleNamespace

import pytest

from assistant import structured
from assistant.chat import actions
from assistant.helpdesk.models import Order
from assistant.profiles import language_models
from assistant.providers.local.stages import Dialogue
from tests.assistant.providers.test_local_dialogue import ScriptedEngine
from tests.support.driving import approve


@pytest.fixture
def engine(chat, settings, monkeypatch):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools", "tests.support.distractors"]
    engine = ScriptedEngine()
    provider = language_models.provider(settings.SAYSO_MODEL)
    monkeypatch.setattr(provider, "context_window", 4096)
    monkeypatch.setattr(provider, "max_output_tokens", 512)
    monkeypatch.setattr(provider, "stream", lambda request: Dialogue(engine, request).respond())
    return engine


def test_a_tool_outside_the_core_is_found_queued_and_reported(chat, engine, supervisor):
    engine.favours = ["close"]
    chat.ask("Close TCK-1001, it is solved.")

    search, close = chat.calls
    assert search.arguments == {"query": "Close TCK-1001, it is solved."}
    assert (close.tool, close.arguments) == ("close_ticket", {"ticket_id": "TCK-1001"})
    assert close.state == "awaiting_approval"

    approve(close, supervisor)

    assert chat.shown[-1].startswith("Here is the result:")


def test_an_answer_to_a_question_is_searched_for_together_with_the_request(chat, engine):
    engine.favours = ["close"]
    chat.ask("Close my ticket.")
    assert chat.shown[-1] == "What is the ticket number?"

    chat.ask("TCK-1001")

    assert [call.tool for call in chat.calls] == ["find_tools", "find_tools", "close_ticket"]


def test_a_search_that_finds_nothing_still_ends_in_a_reply(chat, engine):
    engine.favours = ["chat"]
    chat.ask("Zzz")
    assert [call.result["tools"] for call in chat.calls] == [[]]
    assert chat.shown[-1] == "Fine."


def test_the_whole_definitions_of_a_result_that_was_cut_are_used(chat, engine, settings):
    settings.SAYSO_MAX_RESULT_BYTES = 1000
    engine.favours = ["close"]
    chat.ask("Close TCK-1001, it is solved.")
    assert chat.calls[-1].tool == "close_ticket"
    assert "truncated" in chat.calls[0].result


def test_what_is_found_leaves_the_cached_prefixes_alone(chat, engine):
    engine.favours = ["chat"]
    chat.ask("Close TCK-1001, it is solved.")
    prefixes = set(engine.prefixes)
    chat.ask("Show my gift cards.")
    assert engine.prefixes == prefixes


def test_pasted_text_reaches_the_tool_unchanged(chat, engine):
    pasted = 'Check this "invoice":\nAcme GmbH\nLamps   40,00\nVAT 8,00\nTotal 49,00'
    invoice = {"supplier": "Acme GmbH", "date": None, "tax": 8, "lines_include_tax": False}
    lines = [{"description": "Lamps", "amount": 40}]
    engine.favours, engine.writes = ["read"], json.dumps(invoice | {"lines": lines, "total": 49})

    chat.ask(pasted)

    assert chat.calls[-1].arguments == {"text": pasted}
    assert chat.calls[-1].result["sums_agree"] is False


def test_the_model_may_read_a_text_for_longer_than_a_tool_may_run(chat, engine, settings):
    invoice = dict.fromkeys(["supplier", "date", "tax"]) | {"lines_include_tax": False}
    invoice |= {"lines": [{"description": "Lamps", "amount": 40}], "total": 40}

    def slowly(text, grammar):
        time.sleep(1.2 * ("%json" in grammar))
        yield json.dumps(invoice) + "\t"

    engine.favours, engine.write, settings.SAYSO_TOOL_SECONDS = ["read"], slowly, 1

    chat.ask("Check this invoice:\nAcme GmbH\nLamps 40,00\nTotal 40,00")

    assert chat.calls[-1].result["sums_agree"]


def test_a_text_that_takes_too_long_to_read_fails_and_says_so(chat, engine, settings, monkeypatch):
    def slowly(text, grammar):
        while "%json" in grammar:
            time.sleep(0.1)
            yield " "

    engine.favours, engine.write = ["read"], slowly
    hurried = SimpleNamespace(SAYSO_MODEL=settings.SAYSO_MODEL, SAYSO_TURN_SECONDS=0.3)
    monkeypatch.setattr(structured, "settings", hurried)

    chat.ask("Check this invoice:\nAcme GmbH\nLamps 40,00\nTotal 40,00")

    assert chat.calls[-1].error["code"] == "timeout"
    assert chat.shown[-1] == f"Sorry, that did not go through. {structured.TOO_SLOW}"


def test_stop_ends_the_reading_of_a_text(chat, engine, monkeypatch):
    def stopped_meanwhile(text, grammar):
        if "%json" in grammar:
            actions.stop(chat.conversation, actor=chat.user)
        yield from "{" + " " * 9 + "}\t"

    engine.favours, engine.write = ["read"], stopped_meanwhile
    monkeypatch.setattr(structured, "SILENCE_SECONDS", 0)

    chat.ask("Check this invoice:\nAcme GmbH\nLamps 40,00\nTotal 40,00")

    assert chat.calls[-1].error["message"] == structured.STOPPED
    assert (chat.notices, chat.state) == (["stopped"], "idle")


def test_a_refund_in_full_asks_for_what_is_left_of_a_real_order(chat, engine, settings, customer):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    Order.objects.create(
        external_id="ORD-7",
        tenant=customer.tenant,
        status="delivered",
        placed_on="2026-01-01",
        total=50,
        shop_refunded=20,
    )
    engine.favours = ["issue"]

    chat.ask("Refund ORD-7 in full")

    assert [call.state for call in chat.calls] == ["succeeded", "awaiting_approval"]
    expected = {"order_id": "ORD-7", "amount": "30.00", "reason": "Refund ORD-7 in full"}
    assert chat.calls[-1].arguments == expected
