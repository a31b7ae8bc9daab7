"""Which record a request is about, by its id, its description or what came before."""

import json

import pytest

from assistant.providers.base import (
    Call,
    ModelTurn,
    Result,
    ResultsTurn,
    ToolChoice,
    UserTurn,
)
from assistant.providers.local.history import entries
from assistant.providers.local.mentions import Mentions
from tests.assistant.providers.library import (
    LISTED,
    LOAN,
    RENEW,
    TOOLS,
    WAIVE,
    call_in,
    reply,
)
from tests.assistant.providers.test_local_dialogue import (
    TEXT,
    ScriptedEngine,
    called,
    respond,
    tool,
)


def test_money_goes_to_no_record_that_was_only_one_of_a_list():
    listed = called("list", {}, {"loans": [{"loan_id": "LN-1"}, {"loan_id": "LN-2"}]})
    turn = reply("waive", "Mine?", *listed, ModelTurn("Two."), "Waive 5")
    assert turn == ModelTurn("What is the loan number?")


def test_the_digits_of_an_id_that_was_shown_stand_for_it():
    history = entries([UserTurn("Mine?"), *called("list", {}, {"all": [{"loan_id": "LN-412"}]})])
    assert Mentions(history, TOOLS).in_general("and 412, or 413?") == "and loan #1, or 413?"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("where is 1042", ("get_loan", {"loan_id": "1042"})),
        ("whats the due date for 1042?", ("get_loan", {"loan_id": "1042"})),
        ("¿dónde está el 1042?", ("get_loan", {"loan_id": "1042"})),
        ("what did I take out for 2026", ("list_loans", {})),
        ("anything for 1042 euros", ("list_loans", {})),
        ("anything of 1042 pages", ("list_loans", {})),
        ("I got error 1042", ("list_loans", {})),
    ],
)
def test_a_bare_number_that_stands_where_an_id_would_leads_to_its_record(message, expected):
    engine = ScriptedEngine(writes="{}")
    engine.likely = lambda text: {"zzz": -40.0, "list": -0.1, "loan": -1.5}
    turn = respond(engine, message, tools=[LOAN, tool("list_loans")]).turn
    assert call_in(turn) == expected


@pytest.mark.parametrize(
    ("message", "loan"),
    [
        ("Renew the oldest one", "LN-2"),
        ("Renew the most recent", "LN-9"),
        ("Renew the overdue one", "LN-5"),
        ("Renew el más antiguo", "LN-2"),
        ("Renew the 249 dollar one", "LN-9"),
        ("Renew the one for $120", "LN-5"),
        ("Renew el de 120 euros", "LN-5"),
        ("Renew the cheapest", "LN-2"),
        ("Renew el más caro", "LN-9"),
    ],
)
def test_a_listed_record_is_found_by_its_age_its_price_or_its_words(message, loan):
    assert call_in(reply("renew", *LISTED, message)) == ("renew_loan", {"loan_id": loan})


def test_that_one_is_what_the_list_was_asked_for():
    turn = reply("renew", "Is anything overdue?", *LISTED[1:], "Renew that one")
    assert call_in(turn) == ("renew_loan", {"loan_id": "LN-5"})


def test_for_money_a_described_record_must_still_be_named():
    assert not reply("waive", *LISTED, "Waive 5 on the oldest one").calls


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Waive 5, I got a different size", ["LN-3"]),
        ("Waive 5, they sent another edition", ["LN-3"]),
        ("Waive 5, me dieron otro libro", ["LN-3"]),
        ("Waive 5, it tore the other day", ["LN-3"]),
        ("Waive 5 on a different loan", []),
        ("Waive 5 on another old one", []),
        ("Waive 5 on the other book", []),
        ("Waive 5 on a different book that I took out last year", []),
        ("Waive 5 del otro", []),
    ],
)
def test_a_known_id_is_set_aside_only_for_another_record(message, expected):
    history = [UserTurn("LN-3?"), ModelTurn("Due."), UserTurn(message)]
    assert Mentions(history, TOOLS).values(WAIVE)["loan_id"] == expected


def test_a_record_is_known_by_its_name_in_the_catalogue_too():
    order = tool("get_order", order_id=TEXT)
    history = [UserTurn("ORD-3?"), ModelTurn("Enviado."), UserTurn("¿y otro pedido?")]
    assert Mentions(history, [order]).missing(order)


@pytest.mark.parametrize(
    ("message", "loans"),
    [
        ("Are LN-3 and LN-4 due?", ["LN-3", "LN-4"]),
        ("loans 1031, 1042 and 1055", ["1031", "1042", "1055"]),
        ("el 1031 y el 1055", ["1031", "1055"]),
        ("loan 1042, sent to 90210", ["1042"]),
    ],
)
def test_each_record_that_a_message_names_is_looked_up(message, loans):
    calls = reply("loan", message).calls
    assert calls == [Call("get_loan", json.dumps({"loan_id": loan})) for loan in loans]


def test_only_lookups_are_made_together_and_only_where_that_is_allowed():
    message, alone = "LN-3 and LN-4", ToolChoice(parallel=False)
    assert len(reply("loan", message, choice=alone).calls) == 1
    assert len(respond(ScriptedEngine(["renew"]), message, tools=[RENEW]).turn.calls) == 1


def test_records_that_were_looked_up_together_are_all_told_and_none_is_taken_for_granted():
    asked = ["Are LN-3 and LN-4 due?", both := reply("loan", "Are LN-3 and LN-4 due?")]
    results = ResultsTurn([Result(call.arguments) for call in both.calls])
    told = reply("loan", *asked, results)
    assert all(loan in told.text for loan in ["LN-3", "LN-4"])
    assert reply("waive", *asked, results, told, "Waive 5").text == "What is the loan number?"


def test_a_choice_of_ids_does_not_hand_a_request_to_a_tool_that_would_take_any():
    engine = ScriptedEngine()
    engine.likely = lambda text: {"zzz": -40.0, "waive": -0.1, "loan": -1.5}
    turn = respond(engine, *LISTED, "give me 5 back", tools=[LOAN, WAIVE]).turn
    assert turn == ModelTurn("What is the loan number?")
