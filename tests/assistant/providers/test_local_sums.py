"""Which sum a request is for, and when it has to be looked up or asked for."""

import pytest

from assistant.providers.base import (
    ModelTurn,
    UserTurn,
)
from assistant.providers.local.history import entries
from assistant.providers.local.mentions import Mentions
from tests.assistant.providers.library import (
    HOW_MUCH,
    LOAN,
    TOOLS,
    WAIVE,
    WHICH,
    call_in,
    looked,
    reply,
)
from tests.assistant.providers.test_local_dialogue import (
    TEXT,
    ScriptedEngine,
    called,
    respond,
    tool,
)


@pytest.mark.parametrize(
    "turns",
    [
        ["Waive the fine on LN-3 in full"],
        ["Waive the fine on LN-3", HOW_MUCH, "all of it"],
        ["Waive the whole amount", WHICH, "LN-3"],
    ],
)
def test_a_whole_amount_is_looked_up_and_then_asked_for(turns):
    assert call_in(reply("waive", *turns)) == ("get_loan", {"loan_id": "LN-3"})
    result = looked(
        total="9.00 EUR", outstanding=80, left_to_pay="1.00 EUR", left_to_waive="4.50 EUR"
    )
    second = call_in(reply("waive", *turns, *result))
    assert second == ("waive_fine", {"loan_id": "LN-3", "amount": 4.5})


@pytest.mark.parametrize(
    "result",
    [
        {"total": 9},
        {"remaining": 0},
        {"notes": [{"remaining": 9}]},
        {"error": {"code": "x"}},
        {"remaining": 2, "outstanding": 80},
    ],
)
def test_no_amount_is_taken_from_a_lookup_that_does_not_say_what_is_left(result):
    assert not reply("waive", "Waive LN-3 in full", *looked(**result)).calls


@pytest.mark.parametrize(
    "turns",
    [
        ["Waive LN-3, 1 book was torn"],
        ["Waive LN-3, 2 were torn"],
        ["Waive 12.5% of LN-3"],
        ["I paid $42.00 on LN-3, waive half"],
        ["Waive 20 on LN-3, or 15"],
        ["Waive LN-3", HOW_MUCH, "1 of them"],
        ["Waive LN-3, I took it out on March 3"],
        ["Waive LN-3, it is volume 10."],
        ["Waive LN-3, I paid for it in 2025"],
        ["Waive LN-3, it was $89.99, give me half"],
        ["Waive LN-3 except the $5 postage"],
    ],
)
def test_a_sum_that_is_in_doubt_is_asked_for(turns):
    assert reply("waive", *turns) == ModelTurn("How much should it be for?")


def test_an_id_earns_no_points_as_an_amount():
    message = "loan 1007 for my records"
    assert Mentions([UserTurn(message)], TOOLS).supplied(WAIVE, message) == 1


@pytest.mark.parametrize(
    ("turns", "loan", "amount"),
    [
        (["Waive my fine", WHICH, "1042"], ["1042"], []),
        (["Waive my fine", WHICH, "1042", HOW_MUCH, "150"], ["1042"], [150]),
        (["Waive $5", WHICH, "1042"], ["1042"], [5]),
        (["Waive $5", WHICH, "loan 1042"], ["1042"], [5]),
        (["Waive 150 on loan 1042"], ["1042"], [150]),
        (["Waive LN-3", HOW_MUCH, "150"], ["LN-3"], [150]),
        (["Waive LN-3, the 2 books were 3 days late"], ["LN-3"], []),
        (["Waive 20 on 1042"], ["1042"], [20]),
        (["LN-3?", ModelTurn("Due."), "Waive 150"], ["LN-3"], [150]),
        (["Waive 20 euros on LN-3"], ["LN-3"], [20]),
        (["LN-3?", ModelTurn("Due."), "I want the fine back from 1042"], ["1042"], []),
        (["LN-3?", ModelTurn("Due."), "Give me $20 back from 1042"], ["1042"], [20]),
        (["LN-3?", ModelTurn("Due."), "Waive $20 on my other loan"], [], [20]),
    ],
)
def test_a_bare_number_is_the_id_or_the_amount_by_where_it_stands(turns, loan, amount):
    history = entries([UserTurn(turn) if isinstance(turn, str) else turn for turn in turns])
    assert Mentions(history, TOOLS).values(WAIVE) == {"loan_id": loan, "amount": amount}


def test_a_whole_amount_is_looked_up_in_a_large_catalogue_too():
    tools = [tool("find_tools"), tool("use_tool")]
    listed = {"tools": [vars(WAIVE), vars(LOAN)]}
    turns = ["Waive LN-3 in full", *called("find_tools", {}, listed)]
    first = respond(ScriptedEngine(["waive"]), *turns, tools=tools).turn
    turns += called(*call_in(first), {"remaining": 4})
    _, wrapped = call_in(respond(ScriptedEngine(["waive"]), *turns, tools=tools).turn)
    assert wrapped == {"name": "waive_fine", "arguments": '{"loan_id": "LN-3", "amount": 4}'}


@pytest.mark.parametrize(
    ("answer", "amount"),
    [
        ("forty dollars", 40),
        ("twenty-five dollars and fifty cents", 25.5),
        ("3 euros and 5 cents", 3.05),
        ("doce con cincuenta", 12.5),
        ("quince euros por uno de ellos", 15),
    ],
)
def test_a_sum_may_be_in_words_or_have_its_cents_apart(answer, amount):
    turn = reply("waive", "Waive the fine on LN-3", HOW_MUCH, answer)
    assert call_in(turn) == ("waive_fine", {"loan_id": "LN-3", "amount": amount})


@pytest.mark.parametrize(
    "message",
    ["Waive the fine on LN-3 at once", "Waive one of the fines on LN-3", "Waive LN-3, five tore"],
)
def test_other_words_are_no_sum(message):
    assert not reply("waive", message).calls


@pytest.mark.parametrize("message", ["Waive loan 1042 $20", "Waive loan 1042 EUR 20"])
def test_an_id_before_a_price_is_no_price(message):
    assert call_in(reply("waive", message)) == ("waive_fine", {"loan_id": "1042", "amount": 20})


def test_a_request_that_was_dropped_gives_the_next_no_sum():
    engine = ScriptedEngine()
    engine.likely = lambda text: {"zzz": -40.0, "chat" if "mind" in text[-15:] else "waive": -0.1}
    turns = ["Waive $50", WHICH, "never mind", ModelTurn("Anything else?"), "Please waive LN-3"]
    assert respond(engine, *turns, tools=TOOLS).turn == ModelTurn("How much should it be for?")


@pytest.mark.parametrize(
    ("amount", "written"),
    [
        ({"type": ["number", "null"]}, 20),
        ({"anyOf": [{"type": "null"}, {"type": "number"}], "description": None}, 20),
        (TEXT, "20"),
    ],
)
def test_a_sum_is_copied_however_its_schema_is_written(amount, written):
    tools = [tool("waive_fine", loan_id={"type": ["string", "null"]}, amount=amount)]
    assert not respond(ScriptedEngine(["waive"]), "Waive LN-3", tools=tools).turn.calls
    turn = respond(ScriptedEngine(["waive"]), "Waive 20 on LN-3", tools=tools).turn
    assert call_in(turn) == ("waive_fine", {"loan_id": "LN-3", "amount": written})


@pytest.mark.parametrize("message", ["Waive 1031 or 1042", "Waive 1031, 1042", "Waive #1031 #1042"])
def test_the_id_that_was_not_chosen_is_no_sum(message):
    assert reply("waive", message, WHICH, "1031") == ModelTurn("How much should it be for?")


@pytest.mark.parametrize("result", [{"total": 9}, {"error": {"code": "tool_error"}}])
@pytest.mark.parametrize("message", ["Waive LN-3 in full", "Quiero el importe completo de LN-3"])
def test_a_request_keeps_its_reason_when_its_lookup_gives_no_sum(message, result):
    reason = TEXT | {"description": "Why, in the user's words."}
    waive = tool("waive_fine", loan_id=TEXT, amount={"type": "number"}, reason=reason)
    engine, turns = ScriptedEngine(["waive"]), [message, *looked(**result)]
    question = respond(engine, *turns, tools=[LOAN, waive]).turn
    turn = respond(engine, *turns, question, "4", tools=[LOAN, waive]).turn
    assert call_in(turn)[1] == {"loan_id": "LN-3", "amount": 4, "reason": f"{message} / 4"}


def test_no_sum_is_asked_for_on_a_record_that_does_not_exist():
    turn = reply("waive", "Waive LN-3 in full", *looked(error={"code": "not_found"}))
    assert turn.text.startswith("Sorry, I could not find that.")
