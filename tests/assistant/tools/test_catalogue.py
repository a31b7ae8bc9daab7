"""Two hundred tools, reached through the search pair."""

import json

import pytest

from assistant.models import Assistant
from assistant.tools import large_catalogue, registry
from assistant.tools.search import search
from project.audit.models import Event, Payload
from project.core.text import json_text
from tests.support.driving import add_rule, approve, results
from tests.support.model_server import call, say


@pytest.fixture(autouse=True)
def large(settings):
    modules = ["assistant.helpdesk.tools", "tests.support.distractors", "tests.support.tools"]
    settings.SAYSO_TOOLS = modules


def use(name, **arguments):
    return call("use_tool", name=name, arguments=arguments)


def test_a_request_carries_at_most_15_percent_of_the_definitions(chat, model):
    chat.ask("Hello")
    whole = [large_catalogue.definition(tool) for tool in registry.all_tools().values()]
    assert len(whole) >= 200
    assert len(json_text(model.requests[0].body["tools"])) <= 0.15 * len(json_text(whole))
    assert {"get_order_status", "find_tools", "use_tool"} <= set(model.requests[0].tools)


@pytest.mark.parametrize(
    "name", ["anthropic:claude-sonnet-5-6", "openai:gpt-6-sol", "openai-chat:m", "gemini:m"]
)
def test_a_found_write_is_queued_as_itself_and_the_prefix_never_changes(
    chat, model, supervisor, world, settings, name
):
    settings.SAYSO_MODEL = name
    found = call("find_tools", query="post a letter").thinking()
    chat.ask("Write to Ann.", found, use("post_letter", to="ann", pin="4711x").thinking())
    letter = chat.calls[-1]
    assert results(model.requests[1])[0]["tools"][0]["name"] == "post_letter"
    assert (letter.tool, letter.state) == ("post_letter", "awaiting_approval")

    approve(letter, supervisor)

    assert world.letters == [("customer", "ann", "Hello")]
    assert {event.tool for event in Event.objects.filter(call_id=letter.pk)} == {"post_letter"}
    assert not Payload.objects.filter(text__contains="4711x").exists()
    assert len({json.dumps(seen.body["tools"]) for seen in model.requests}) == 1
    assert model.requests[-1].history[-2][1] == "use_tool"


def test_rules_see_the_real_tool(chat):
    add_rule(tool="charge", outcome="deny")
    assert chat.propose(use("charge", amount=1)).error["code"] == "denied"


def test_a_tool_that_is_not_permitted_is_neither_found_nor_run(chat, world):
    Assistant.objects.create(name="Post", tools=["post_letter"], is_for_everyone=True)
    chat.ask(
        "Pay.", call("find_tools", query="charge a card") + use("charge", amount=1), say("No.")
    )

    searched, charged = chat.calls
    assert (searched.result["tools"], charged.error["code"]) == ([], "permission_denied")


@pytest.mark.parametrize(
    ("reply", "state"),
    [
        (call("use_tool", name="look_up", arguments='{"key": "a"}'), "succeeded"),
        (call("use_tool", name="post_letter", to="ann", pin="4711x"), "refused"),
        (call("use_tool", arguments={}), "refused"),
        (use("use_tool"), "refused"),
    ],
)
def test_a_wrapper_is_read_exactly_or_refused(chat, reply, state):
    assert chat.propose(reply).state == state
    assert not Payload.objects.filter(text__contains="4711x").exists()


def test_the_core_can_be_named_and_a_forced_tool_is_always_in_it(chat, model, settings):
    settings.SAYSO_CORE_TOOLS, settings.SAYSO_TOOL_CHOICE = ["charge"], "look_up"
    chat.ask("Hello", call("look_up", key="a"))
    assert model.requests[0].tools == [
        "charge",
        "look_up",
        "find_tools",
        "use_tool",
        "action_update",
    ]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("Cancelling subscriptions", "cancel_subscription"),
        ("show gift card", "get_gift_card"),
        ("what happened to ORD-1042", "get_order_status"),
        ("llámame", "request_callback"),
        ("return an item", "start_return"),
    ],
)
def test_search_knows_stems_synonyms_ids_and_examples(query, name):
    assert name in [tool.name for tool in search(query, registry.all_tools().values(), limit=5)]


def test_the_tools_of_one_kind_of_record_do_not_take_every_place():
    found = search("withdraw refund request", registry.all_tools().values(), limit=5)
    assert 0 < sum("sample_request" in tool.name for tool in found) < 5
