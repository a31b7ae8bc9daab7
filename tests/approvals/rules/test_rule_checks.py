from dataclasses import replace
from decimal import Decimal
from enum import StrEnum
from typing import Literal

import pytest
from django.core.exceptions import ValidationError
from pydantic import BaseModel

from approvals.models import Condition, Rule
from approvals.rules import conditions, paths, validation
from assistant.tools import Arguments, Context, write_tool


class Speed(StrEnum):
    SLOW = "slow"
    FAST = "Fast"


class Parcel(Arguments):
    to: str
    weight: Decimal
    speed: Speed | None = None
    size: Literal["S", "L"] = "S"
    insured: bool = False
    items: list[str] = []


class Usual(BaseModel):
    speed: Speed


def usual(context, arguments) -> Usual:
    return Usual(speed=Speed.SLOW)


@write_tool(facts=usual)
def ship(context: Context, arguments: Parcel):
    """Ships a parcel."""


@pytest.fixture(autouse=True)
def installed(settings):
    settings.SAYSO_TOOLS = [__name__]


def cleaned(field, operator, value):
    condition = Condition(field=field, operator=operator, value=value)
    validation.clean_condition(Rule(tool="ship"), condition)
    return condition


@pytest.mark.parametrize(
    ("field", "operator", "typed", "stored"),
    [
        ("arguments.weight", "above", " 1.5 ", "1.5"),
        ("arguments.weight", "one_of", "1, 2,", "1, 2"),
        ("arguments.speed", "one_of", "FAST,slow", "Fast, slow"),
        ("arguments.size", "equals", "s", "S"),
        ("arguments.insured", "equals", "No", "false"),
        ("arguments.to", "domain_in", "@Example.com,example.org", "example.com, example.org"),
        ("arguments.to", "domain_in", "@Bü.example,example.com", "bü.example, example.com"),
        ("facts.speed", "equals", "Slow", "slow"),
    ],
)
def test_a_value_as_people_type_it_is_stored_so_that_it_matches(field, operator, typed, stored):
    condition = cleaned(field, operator, typed)
    arguments = ship.validate({"to": "bo@example.com", "weight": 2, "speed": "Fast"})
    assert condition.value == stored
    assert conditions.holds(condition, ship, {"arguments": arguments, "facts": {"speed": "slow"}})


@pytest.mark.parametrize(
    ("field", "operator", "typed", "message"),
    [
        ("arguments.weight", "above", "1,500", "Write numbers as"),
        ("arguments.weight", "one_of", "1,500", "Write numbers as"),
        ("arguments.weight", "above", "$50", "not a number"),
        ("arguments.weight", "above", "NaN", "not a number"),
        ("arguments.weight", "domain_in", "example.com", "takes the tests"),
        ("arguments.to", "above", "5", "takes the tests"),
        ("arguments.to", "one_of", ", ,", "Give a value"),
        ("arguments.to", "domain_in", "*.example.com", "not a domain"),
        ("arguments.to", "domain_in", "bo@example.com", "not a domain"),
        ("arguments.to", "domain_in", "example.com; example.org", "not a domain"),
        ("arguments.speed", "equals", "quick", "slow, Fast"),
        ("facts.speed", "equals", "quick", "slow, Fast"),
        ("arguments.insured", "equals", "maybe", "true, false"),
        ("arguments.items", "equals", "x", "takes the tests"),
    ],
)
def test_a_condition_that_could_never_hold_is_refused(field, operator, typed, message):
    with pytest.raises(ValidationError, match=message):
        cleaned(field, operator, typed)


def test_schemas_as_other_servers_write_them_are_understood():
    properties = {
        "anything": True,
        "count": {"type": ["integer", "null"]},
        "note": {"anyOf": [False, {"type": "string"}]},
    }
    fields = paths.testable(replace(ship, parameters={"properties": properties}))
    assert {name: field.kind for name, field in fields.items()} == {
        "arguments.count": "number",
        "arguments.note": "text",
        "facts.speed": "choice",
    }
