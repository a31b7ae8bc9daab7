"""A task as a conversation: what the customer types, and what the model calls."""

import json
from itertools import groupby
from typing import NamedTuple
from uuid import uuid4

from assistant.tools import Context, ToolError
from project.accounts.models import User
from project.core.text import scalars
from tests.benchmarks.retail import tools
from tests.benchmarks.retail.reads import ADDRESS
from tests.benchmarks.retail.shop import shop
from tests.support.model_server import call, say

INSTRUCTIONS = ["known_info", "reason_for_call", "unknown_info", "task_instructions"]
# The tasks' names for our tools. Their others sign in, add up or hand over, and are left out.
NAMES = {
    "get_user_details": "get_account",
    "get_order_details": "get_order",
    "get_product_details": "get_product",
    "list_all_product_types": "list_products",
    "cancel_pending_order": "cancel_order",
    "return_delivered_order_items": "return_items",
    "exchange_delivered_order_items": "exchange_items",
    "modify_pending_order_items": "change_items",
    "modify_pending_order_payment": "change_payment",
    "modify_pending_order_address": "change_order_address",
    "modify_user_address": "change_account_address",
}
RENAMED = {theirs: ours for ours, theirs in ADDRESS.items()}
TO_LEARN = [*tools.GUARDED, "product_id"]


class Call(NamedTuple):
    name: str
    arguments: dict

    @property
    def tool(self):
        return getattr(tools, self.name)

    @property
    def is_write(self):
        return self.tool not in tools.READS


class Turn(NamedTuple):
    message: str
    calls: list[Call]

    @property
    def replies(self):
        """Neighbouring lookups with one tool share a step. Each write has its own."""
        steps = groupby(self.calls, lambda made: id(made) if made.is_write else made.name)
        asked = [[call(made.name, **made.arguments) for made in step] for _, step in steps]
        return [*(sum(step[1:], step[0]) for step in asked), say("Is there anything else?")]


class Script(NamedTuple):
    task: str
    username: str
    turns: list[Turn]

    @property
    def context(self):
        return Context(User(username=self.username), uuid4())

    def has_typed(self, value):
        return any(_is_in(value, turn.message) for turn in self.turns)


def read(folder):
    """The tasks that ask for a write, with their calls as listed."""
    shop.open(folder)
    for task in json.loads((folder / "tasks.json").read_text("utf-8")):
        actions = [a for a in task["evaluation_criteria"]["actions"] if a["name"] in NAMES]
        calls = [Call(NAMES[action["name"]], _ours(action["arguments"])) for action in actions]
        if any(made.is_write for made in calls):
            told = task["user_scenario"]["instructions"]
            message = "\n\n".join(filter(None, map(told.get, INSTRUCTIONS)))
            yield Script(task["id"], _owner(actions), [Turn(message, calls)])


def with_lookups(script):
    """Before a call, look up each id or street that neither the message nor a result has given."""
    [(message, listed)], calls = script.turns, []
    known = [message]

    def add(made, order_id):
        for value in scalars([made.arguments[name] for name in TO_LEARN if name in made.arguments]):
            if not any(_is_in(value, text) for text in known):
                lookups = (one for one in _lookups(script, order_id) if _gives(script, one, value))
                if lookup := next(lookups, None):
                    add(lookup, order_id)
        calls.append(made)
        if not made.is_write:
            known.append(_result(script, made))

    for made in listed:
        add(made, made.arguments.get("order_id"))
    return script._replace(turns=[Turn(message, calls)])


def _lookups(script, order_id):
    orders = shop.customers[script.username]["orders"]
    yield Call("get_account", {})
    if order_id:
        yield Call("get_order", {"order_id": order_id})
    yield from (Call("get_product", {"product_id": key}) for key in shop.products)
    yield from (Call("get_order", {"order_id": key}) for key in orders)
    yield Call("list_products", {})


def _gives(script, lookup, value):
    return value not in lookup.arguments.values() and _is_in(value, _result(script, lookup))


def _result(script, lookup):
    try:
        return json.dumps(lookup.tool.run(script.context, lookup.arguments))
    except ToolError:
        return ""


def _is_in(value, text):
    return value.lstrip("#").casefold() in text.casefold()


def _ours(arguments):
    return {RENAMED.get(key, key): value for key, value in arguments.items() if key != "user_id"}


def _owner(actions):
    named = [action["arguments"] for action in actions]
    owners = [shop.orders.get(arguments.get("order_id"), {}) for arguments in named]
    return next(record["user_id"] for record in [*named, *owners] if "user_id" in record)
