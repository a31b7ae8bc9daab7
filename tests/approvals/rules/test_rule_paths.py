"""Conditions on nested fields, lists, text and dates."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal

import pytest
from django.core.exceptions import ValidationError
from pydantic import BaseModel

from approvals.actions.rules import save_rule
from approvals.models import Condition, Rule
from approvals.rules import conditions, paths, validation
from approvals.rules.summary import summary
from assistant.tools import Arguments, Context, write_tool
from project.web.localisation import site_today
from tests.support.driving import add_rule, recorded, request_for
from tests.support.model_server import call


class Address(BaseModel):
    country: Literal["US", "CA"]


class Item(BaseModel):
    price: Decimal | None
    tags: list[str] = []
    parts: list["Item"] = []


class Return(Arguments):
    note: str = ""
    to: Address | None = None
    items: list[Item | None] | None = None
    sizes: list[int] = []
    bought: date | None = None


class Order(BaseModel):
    delivered: datetime | None = None
    addresses: dict[str, Address] = {}


def order(context, arguments) -> Order:
    return Order()


@write_tool(facts=order, sensitive=("items",))
def take_back(context: Context, arguments: Return):
    """Takes items back."""


@pytest.fixture(autouse=True)
def installed(settings):
    settings.SAYSO_TOOLS = [__name__]
    settings.TIME_ZONE = "America/New_York"


def cleaned(text):
    field, operator, value = text.split(" ", 2)
    condition = Condition(field=field, operator=operator, value=value)
    validation.clean_condition(Rule(tool="take_back"), condition)
    return condition


def outcome(condition, values, tool=take_back):
    try:
        return conditions.holds(condition, tool, values | {"day": date(2030, 3, 31)})
    except conditions.CannotEvaluateError:
        return None


def priced(*prices):
    return [{"price": price} for price in prices]


@pytest.mark.parametrize(
    ("text", "actual", "expected"),
    [
        ("arguments.to.country equals us", {"country": "US"}, True),
        ("arguments.to.country not_equals us", None, None),
        ("arguments.items[any].price above 50", priced("9", "50.01"), True),
        ("arguments.items[any].price above 50", priced("9"), False),
        ("arguments.items[any].price above 50", [], False),
        ("arguments.items[any].price above 50", None, None),
        ("arguments.items[any].price above 50", priced(None, "9"), None),
        ("arguments.items[any].price above 50", priced(None, "51"), True),
        ("arguments.items[all].price at_most 50", priced("9", "50"), True),
        ("arguments.items[all].price at_most 50", priced(None, "51"), False),
        ("arguments.items[all].price at_most 50", [None, *priced("9")], None),
        ("arguments.items[all].price at_most 50", [], None),
        ("arguments.items[all].price not_equals 9", priced("9.00", "1"), False),
        ("arguments.items[any].price not_equals 9", priced("9.00", "1"), True),
        ("arguments.items[all].tags[all] equals a", [{"tags": ["a"]}, {"tags": []}], None),
        ("arguments.items[all].tags[any] equals a", [{"tags": ["b", "A"]}], True),
        ("arguments.items[all].tags not_contains sale", [{"tags": ["wholesale"]}], True),
        ("arguments.items[any].parts[any].price above 5", [{"parts": priced("6")}], True),
        ("arguments.items[count] at_most 2", [None, None, None], False),
        ("arguments.items[count] equals 0", [], True),
        ("arguments.items[count] equals 0", None, None),
        ("facts.addresses[any].country equals CA", {"home": {"country": "CA"}}, True),
        ("arguments.sizes contains 4.0", [4], True),
        ("arguments.sizes contains 4", [44], False),
        ("arguments.sizes not_contains 4", [], True),
        ("arguments.sizes not_contains 4", [5, None], None),
        ("arguments.note contains my lawyer", "Ask MY\n law\u200byer.", True),
        ("arguments.note not_contains lawyer, court", "See you in court", False),
        ("arguments.sizes contains 3, 4", [4], True),
        ("arguments.note not_contains lawyer", "", True),
        ("arguments.note not_contains lawyer", ["lawyer"], None),
        ("arguments.bought within_days 30", "2030-03-01", True),
        ("arguments.bought within_days 30", "2030-02-28", False),
        ("arguments.bought older_than_days 30", "2030-03-01", False),
        ("arguments.bought older_than_days 30", "2030-02-28", True),
        ("arguments.bought within_days 0", "2030-03-31", True),
        ("arguments.bought within_days 30", "2030-04-01", None),
        ("arguments.bought older_than_days 30", "2030-04-01", None),
        ("arguments.bought within_days 30", "last week", None),
        ("arguments.bought within_days 30", None, None),
        ("arguments.bought equals 2030-03-01", "2030-03-01", True),
        ("arguments.bought after 2030-03-31", "2030-04-01", True),
        ("arguments.bought before 2030-03-01", "2030-03-01", False),
        # In New York, these two are still the day before.
        ("facts.delivered within_days 30", "2030-03-01T03:00:00Z", False),
        ("facts.delivered within_days 30", "2030-04-01T03:00:00Z", True),
        ("facts.delivered within_days 30", "2030-03-01T03:00:00", True),
        ("facts.delivered older_than_days 30", "0001-01-01T00:00:00Z", None),
    ],
)
def test_a_condition_holds_fails_or_cannot_be_evaluated(text, actual, expected):
    condition = cleaned(text)
    source, name = paths.find(take_back, condition.field).steps[:2]
    assert outcome(condition, {source: {name: actual}}) is expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arguments.to equals US", "no such field"),
        ("arguments.items.price above 5", "no such field"),
        ("arguments.note[any] equals a", "no such field"),
        ("arguments.items contains a", "no such field"),
        ("arguments.to.country equals MX", "US, CA"),
        ("arguments.items[count] above 1.5", "not a number of entries"),
        ("arguments.sizes contains big", "not a number"),
        ("arguments.sizes contains 1,500", "Write numbers as"),
        ("arguments.note contains a, \u200b", "Give a value"),
        ("arguments.note within_days 30", "takes the tests"),
        ("facts.delivered equals 2030-03-01", "takes the tests"),
        ("arguments.bought within_days -1", "not a number of days"),
        ("arguments.bought before 03/01/2030", "not a date"),
    ],
)
def test_a_slip_is_refused(text, message):
    with pytest.raises(ValidationError, match=message):
        cleaned(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("arguments.items[all].price below 5", "price of every entry in items is below 5"),
        ("arguments.items[count] above 3", "number of entries in items is above 3"),
        ("arguments.note not_contains a b, c", "note does not contain “a b” or “c”"),
        ("facts.delivered within_days 30", "delivered is within the last 30 days"),
        ("facts.delivered older_than_days 1", "delivered is more than 1 day ago"),
    ],
)
def test_it_reads_as_a_sentence(text, words):
    rule = Rule(tool="take_back", outcome="deny")
    assert summary(rule, [cleaned(text)]) == f"“Take back”, when {words}: deny."


def test_an_argument_with_a_dot_in_its_name_outranks_a_path():
    properties = {"a": {"properties": {"b": {"type": "number"}}}, "a.b": {"type": "string"}}
    tool = replace(take_back, parameters={"properties": properties}, sensitive=())
    condition = Condition(field="arguments.a.b", operator="equals", value="x")
    assert outcome(condition, {"arguments": {"a": {"b": 1}, "a.b": "x"}}, tool) is True
    assert paths.testable(tool)["arguments.a.b"].kind == "text"


def test_a_schema_that_branches_without_end_offers_its_shallowest_fields():
    links = {f"to{n}": {"$ref": f"#/$defs/{n}"} for n in range(12)}
    kinds = {str(n): {"properties": links | {"id": {"type": "string"}}} for n in range(12)}
    parameters = {"properties": links | {"items": {"type": "string"}}, "$defs": kinds}
    offered = paths.testable(replace(take_back, parameters=parameters))
    assert {"arguments.items", "arguments.to11.id"} <= set(offered)
    assert len(offered) < paths.MOST_FIELDS


@pytest.mark.parametrize(
    ("items", "age", "is_uncertain"),
    [([], 0, True), (priced("9"), -1, True), (priced(9), 30, False)],
)
def test_nothing_to_check_or_a_day_to_come_asks_a_person(chat, items, age, is_uncertain):
    tests = [
        ("arguments.items[all].price", "above", "5"),
        ("arguments.bought", "within_days", "30"),
    ]
    add_rule(*tests, tool="take_back", quorum=2)
    bought = str(site_today() - timedelta(days=age))
    request = request_for(chat.propose(call("take_back", items=items, bought=bought)))
    assert request.requirements.get(quorum=2).is_uncertain == is_uncertain


def test_the_record_has_each_path_and_masks_what_lies_in_a_sensitive_argument(admin):
    texts = ["arguments.items[any].tags contains hush", "facts.delivered within_days 030"]
    save_rule(Rule(name="Returns", tool="take_back"), [*map(cleaned, texts)], actor=admin)
    assert recorded("rule.created")[0]["new"]["conditions"] == [
        ["arguments.items[any].tags", "contains", "[masked]"],
        ["facts.delivered", "within_days", "30"],
    ]
