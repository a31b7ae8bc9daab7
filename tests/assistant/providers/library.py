"""A lending library's tools and results, for dialogues with a scripted engine."""

import json

from assistant.providers.base import (
    ModelTurn,
)
from tests.assistant.providers.test_local_dialogue import (
    TEXT,
    ScriptedEngine,
    called,
    respond,
    tool,
)

LOAN = tool("get_loan", loan_id=TEXT)
RENEW = tool("renew_loan", loan_id=TEXT)
WAIVE = tool("waive_fine", loan_id=TEXT, amount={"type": "number"})
GUIDE = tool("search_guide", query=TEXT | {"description": "The question."})
PAGE = tool("read_page", page_id={"type": "integer", "description": "From a search result."})
TOOLS = [RENEW, LOAN, WAIVE, GUIDE, PAGE]
HOW_MUCH, WHICH = ModelTurn("How much?"), ModelTurn("Which loan?")
RETURNS = {"page_id": 1, "title": "Returning books", "text": "Send them back free."}
FINES = {"page_id": 2, "title": "Paying fines", "text": "We take cards."}
SEARCHED = [
    "How do I return a book?",
    *called("search_guide", {"query": "return book"}, {"pages": [FINES, RETURNS]}),
    ModelTurn("**Returning books**\n\nSend them back free."),
]
LOANS = [
    {"loan_id": "LN-5", "status": "overdue", "lent_on": "2026-05-01", "fine": "120.00 USD"},
    {"loan_id": "LN-9", "status": "returned", "lent_on": "2026-09-01", "fine": "249.00 USD"},
    {"loan_id": "LN-2", "status": "returned", "lent_on": "2026-02-01", "fine": "8.50 USD"},
]
LISTED = ["What have I got?", *called("list_loans", {}, {"loans": LOANS}), ModelTurn("These.")]


def reply(favours, *turns, writes="Fine.", **options):
    return respond(ScriptedEngine([favours], writes), *turns, tools=TOOLS, **options).turn


def call_in(turn):
    [call] = turn.calls
    return call.name, json.loads(call.arguments)


def looked(**result):
    return called("get_loan", {"loan_id": "LN-3"}, result)
