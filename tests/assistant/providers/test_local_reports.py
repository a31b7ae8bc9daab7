"""How the local model tells a result, and in which language."""

import pytest

from assistant.helpdesk.tools import handover
from assistant.providers.base import ModelTurn, UserTurn
from assistant.providers.local.wording import language_of
from project.web.markdown import render
from tests.assistant.providers.test_local_dialogue import ScriptedEngine, called, respond


def told(result, message="LN-3?", name="get_loan"):
    return respond(ScriptedEngine(), message, *called(name, {}, result)).turn.text


def test_every_field_is_copied_except_those_that_are_blank_or_for_the_model():
    result = {"loan_id": "LN-3", "fine": 0, "renewable": False, "books": ["Emma", "Kim"]}
    result |= {"note": "", "for_model": "Be brief.", "holds": [{"by": "Ann", "on": "Monday"}]}
    result |= {"fines": []}
    assert told(result).splitlines()[2:] == [
        "- **Loan ID:** LN-3",
        "- **Fine:** 0",
        "- **Renewable:** No",
        "- **Books:** Emma; Kim",
        "- **Holds:**",
        "  - **By:** Ann",
        "  - **On:** Monday",
        "- **Fines:** none",
    ]


def test_a_long_list_has_a_line_for_each_of_its_first_ten():
    lines = told({"loans": [{"loan_id": n, "fine": 0} for n in range(12)]}).splitlines()
    assert lines[2] == "- **Loans:** 12"
    assert lines[-2:] == ["  - Loan ID: 9 · Fine: 0", "  - …"]


def test_a_value_stays_text():
    html = render(told({"note": "[Pay](https://example.net) **now**\n# `Today`"}))
    assert "[Pay](" in html
    assert "**now** # `Today`" in html


def test_a_record_with_a_title_and_a_body_stays_text_too():
    record = {"title": "_Bug_", "body": "# Paid\n[Claim](https://example.net) ~~no~~", "by": "Ann"}
    html = render(told(record))
    assert all(text in html for text in ["_Bug_", "# Paid [Claim](", "~~no~~", "Ann"])


def test_a_cut_result_says_so_and_tells_no_half_of_a_figure():
    text = told({"truncated": "Too long.", "text": '{"title": "Emma", "fine": 12'})
    assert text.endswith("- **Title:** Emma\n\nThat is only the beginning: the whole was too long.")


def test_labels_and_statuses_are_in_the_users_language():
    text = told({"status": "shipped", "carrier": "UPS"}, "¿Dónde está mi pedido?")
    assert text.endswith("- **Estado:** enviado\n- **Transportista:** UPS")
    assert told({"order_status": "Shipped"}, "¿Dónde está mi pedido?").endswith("** enviado")


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["factura ORD-1031"], "es"),
        (["Quiero un reembolso", "ORD-1031"], "es"),
        (["Hola", "where is it?"], "en"),
        (["a@example.com"], "en"),
    ],
)
def test_the_language_is_that_of_the_latest_message_that_tells(messages, expected):
    assert language_of([UserTurn(text) for text in messages]) == expected


def test_what_is_left_to_refund_is_told_only_when_asked_about():
    result = {"status": "shipped", "left_to_refund": 9}
    assert "9" not in told(result, "Where is it?")
    assert "9" in told({"left_to_refund": 9}, "Where is it?")
    assert "9" in told(result, "What is left?")
    assert "9" in told(result, "¿Cuánto queda?")


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({}, "That is done."),
        ({"ok": False, "problems": ["Torn."], "n": 1}, "There is a problem. Torn.\n\n- **N:** 1"),
        ({"status": "awaiting_approval"}, "That is not done yet. "),
        ({"error": {"code": "not_found", "message": "No LN-3."}}, "could not find that. No LN-3."),
        ({"error": {"code": "rejected", "reason": "Rare"}}, "rejected this. Reason: Rare"),
        ({"error": {"code": "unknown_outcome", "message": "?"}}, "We cannot tell yet"),
    ],
)
def test_each_kind_of_outcome_has_its_own_words(result, expected):
    assert expected in told(result, name="lend")


def test_a_result_that_is_only_a_note_for_the_model_is_put_in_its_own_words():
    engine = ScriptedEngine(writes="Press it.\n")
    reply = respond(engine, "Help", *called("summon", {}, {"for_model": "A bell is shown."}))
    assert reply.turn == ModelTurn("Press it.")
    assert engine.prompts[0].endswith("Note: A bell is shown.\nAssistant, in English:")


def test_a_note_that_the_catalogue_translates_is_not_left_to_the_model():
    noted = called("summon", {}, {"for_model": handover.BUTTON_SHOWN})
    reply = respond(ScriptedEngine(["summon"], "Garbled."), "quiero hablar con alguien", *noted)
    assert reply.turn.text.startswith("Pulsa el botón de abajo")


@pytest.mark.parametrize(
    "result",
    [
        {"books": list(range(100, 112))},
        {"problems": list(range(100, 112))},
        {"loan": {"books": [{"id": n} for n in range(100, 112)]}},
        {"loans": [{"books": list(range(100, 112))}, {}]},
    ],
)
def test_a_list_at_any_depth_stops_after_ten(result):
    text = told(result)
    assert ("109" in text, "…" in text, "110" in text) == (True, True, False)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("get_date", "today", "2026-05-01"),
        ("opening_hours", "today", "9 to 5"),
        ("spell", "correction", "receive"),
    ],
)
def test_a_tools_own_field_is_told_whatever_its_name(name, field, value):
    assert value in told({field: value}, name=name)


def test_what_the_application_adds_for_the_model_is_not_told():
    result = {"correction": "It came late.", "today": "2026-05-01"}
    update = {"tool": "lend", "state": "succeeded", "result": result}
    assert told(update, name="action_update") == "That is done."


@pytest.mark.parametrize(
    ("message", "value", "shown"),
    [
        ("¿Dónde está mi pedido?", "2026-05-01", "01/05/2026"),
        ("¿Dónde está mi pedido?", "2026-05-01T09:30:00Z", "01/05/2026 09:30:00Z"),
        ("¿Dónde está mi pedido?", "2026-05-0142", "2026-05-0142"),
        ("Where is my order?", "2026-05-01", "2026-05-01"),
    ],
)
def test_a_date_is_day_first_in_spanish(message, value, shown):
    assert told({"due": value}, message).endswith(f" {shown}")
