"""A question that comes after a quoted passage, with a scripted engine."""

import pytest

from assistant.providers.base import (
    Call,
    ModelTurn,
    UserTurn,
)
from assistant.providers.local.history import entries
from assistant.providers.local.mentions import Mentions
from tests.assistant.providers.library import (
    FINES,
    PAGE,
    RETURNS,
    SEARCHED,
    TOOLS,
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


def query_for(message, key_words):
    name, arguments = call_in(reply("search", *SEARCHED, message, writes=key_words))
    assert name == "search_guide"
    return arguments["query"]


def found(query, *pages):
    return called("search_guide", {"query": query}, {"pages": pages})


def test_a_question_that_follows_on_is_searched_for_with_the_earlier_title():
    assert query_for("is it free?", "free") == "free | is it free? | Returning books"
    assert (
        query_for("how do I pay by card", "card") == "card | how do I pay by card | payment methods"
    )


@pytest.mark.parametrize("pages", [[FINES], []])
def test_the_earlier_passage_may_answer_a_follow_up_whose_search_misses_it(pages):
    result = found(query_for("is it free?", "free"), *pages)
    answer = reply("search", *SEARCHED, "is it free?", *result)
    assert answer == ModelTurn("**Returning books**\n\nSend them back free.")


def test_a_new_subject_that_finds_nothing_is_not_given_the_earlier_passage():
    answer = reply("search", *SEARCHED, "do you ship to Germany", *found("Germany"))
    assert answer == ModelTurn("I found nothing for that.")


def test_a_new_subject_is_answered_by_itself():
    message = "can I pay fines by card?"
    result = found(query_for(message, "pay fines card"), FINES, RETURNS)
    assert reply("search", *SEARCHED, message, *result).text == "**Paying fines**\n\nWe take cards."


def test_a_new_subject_that_is_only_partly_found_is_no_follow_up():
    message = "do you accept cheques or cards?"
    result = found(query_for(message, "cheques or cards"), FINES)
    assert reply("search", *SEARCHED, message, *result).text == "**Paying fines**\n\nWe take cards."


def test_an_it_that_refers_to_nothing_does_not_hold_the_answer_to_the_earlier_page():
    message = "is it possible to pay by card?"
    result = found(query_for(message, "pay by card"), RETURNS, FINES)
    assert reply("search", *SEARCHED, message, *result).text == "**Paying fines**\n\nWe take cards."


def test_a_search_that_takes_no_question_gets_the_models_own_query():
    engine = ScriptedEngine(["search"], '{"query": "Ann"}')
    turn = respond(engine, "Find Ann", tools=[tool("search_readers", query=TEXT)]).turn
    assert turn.calls == [Call("search_readers", '{"query": "Ann"}')]


def test_the_page_that_is_read_in_full_is_the_one_that_was_quoted():
    turn = reply("read", *SEARCHED, "Read me the 2 halves of that page")
    assert call_in(turn) == ("read_page", {"page_id": 1})
    turns = ["Read it", *called("read_page", {"page_id": 1}, RETURNS)]
    assert reply("read", *turns).text == "**Returning books**\n\nSend them back free."


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (["Read this: tax 10"], []),
        (["Read page 2"], []),
        ([*SEARCHED, "Read page 2"], [2]),
        ([*SEARCHED, "Read page 10"], [1]),
        ([*SEARCHED, "Thanks", ModelTurn("Welcome."), "Read this: tax 10"], [2, 1]),
    ],
)
def test_an_id_that_is_from_a_result_is_never_the_users_own_number(turns, expected):
    history = entries([UserTurn(turn) if isinstance(turn, str) else turn for turn in turns])
    assert Mentions(history, TOOLS).values(PAGE) == {"page_id": expected}


def test_a_tool_that_needs_an_id_from_a_result_is_passed_over_until_there_is_one():
    assert call_in(reply("read", "Read me page 10"))[0] == "search_guide"
