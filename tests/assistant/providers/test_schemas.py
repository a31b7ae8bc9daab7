from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from assistant.providers.base import ToolSpec
from assistant.providers.schemas import prepare
from tests.assistant.providers.hosted import CLAUDE, GPT, GPT_CHAT, ask, tool

TEXT = {"type": "string"}


class Priority(StrEnum):
    LOW = "low"
    HIGH = "high"


class Line(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]+$")
    count: int = Field(1, ge=1)


class Refund(BaseModel):
    title: str = Field(max_length=80, description="A summary.", json_schema_extra={"x-secret": 1})
    amount: Decimal = Field(gt=0, decimal_places=2)
    lines: list[Line] = Field(min_length=2)
    priority: Priority = Field(Priority.LOW, description="How soon.")
    due: date | None = None


class Tree(BaseModel):
    children: list["Tree"]


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


class Tagged(BaseModel):
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]


class Loose(BaseModel):
    labels: dict[str, str]


class Untyped(BaseModel):
    values: list[Any]


def spec(model):
    return ToolSpec(model.__name__, "A tool.", model.model_json_schema())


def strictness(seen):
    return [bool(entry.get("function", entry).get("strict")) for entry in seen.body["tools"]]


def nested(depth):
    return tool("a", ["a"], a=nested(depth - 1)).parameters if depth else TEXT


def test_every_provider_takes_every_kind_of_schema_and_leaves_it_unchanged(api, hosted):
    models = (Refund, Tree, Tagged, Loose, Untyped)
    tools = [*map(spec, models), ToolSpec("bare", "No arguments.", {})]
    ask(hosted, tools=tools)
    assert api.requests[0].tools == [offered.name for offered in tools]
    assert tools[:-1] == [spec(model) for model in models]


@pytest.mark.parametrize(("model", "recursion"), [(CLAUDE, False), (GPT, True), (GPT_CHAT, True)])
def test_a_tool_is_strict_wherever_its_schema_allows(api, connect, model, recursion):
    ask(connect(model), tools=[spec(Refund), spec(Tree), spec(Loose)])
    assert strictness(api.requests[0]) == [True, recursion, False]


@pytest.mark.parametrize(
    ("schema", "dialect", "problem"),
    [
        (spec(Refund).parameters, "openai", ""),
        (spec(Tree).parameters, "anthropic", "children[].children[] is recursive"),
        (spec(Tagged).parameters, "anthropic", "pet uses oneOf"),
        (spec(Loose).parameters, "openai", "labels allows fields of any name"),
        (spec(Untyped).parameters, "openai", "values[] has no type"),
        (TEXT, "openai", "the schema is not a single object"),
        (tool("t", a={"$ref": "b.json"}).parameters, "openai", "a refers to something outside"),
        (tool("t", a=tool("t", b=TEXT).parameters).parameters, "openai", "a.b is optional, but"),
        (tool("t", a=TEXT | {"enum": [*map(str, range(1001))]}).parameters, "openai", "1000 enum"),
        (tool("t", **{f"f{n}": TEXT for n in range(25)}).parameters, "anthropic", "24 optional"),
        (nested(10), "openai", ""),
        (nested(11), "openai", "more than 10 levels deep"),
    ],
)
def test_the_reason_for_refusing_a_schema_names_the_field(schema, dialect, problem):
    found = prepare(schema, dialect).problem
    assert problem in found if problem else found == ""


def test_references_that_multiply_are_given_up_on():
    definitions = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    schema = tool("t", a={"$ref": "#/$defs/d0"}).parameters | {"$defs": definitions | {"d60": TEXT}}
    assert "too large" in prepare(schema, "anthropic").problem


def test_openai_may_send_null_for_an_optional_argument_and_for_nothing_else():
    validator = Draft202012Validator(prepare(spec(Refund).parameters, "openai").strict)
    line = {"sku": "A", "count": 1}
    arguments = {"title": "t", "amount": "1.50", "lines": [line] * 2, "priority": None, "due": None}
    assert validator.is_valid(arguments)
    assert not validator.is_valid(arguments | {"title": None})
    assert not validator.is_valid(arguments | {"lines": [line | {"count": None}] * 2})
    assert not validator.is_valid(arguments | {"priority": "urgent"})
    assert not validator.is_valid(arguments | {"extra": 1})


def test_an_output_schema_gains_no_nulls():
    validator = Draft202012Validator(
        prepare(spec(Line).parameters, "openai", arguments=False).strict
    )
    assert validator.is_valid({"sku": "A", "count": 1})
    assert not validator.is_valid({"sku": "A", "count": None})


@pytest.mark.parametrize("dialect", ["anthropic", "openai"])
def test_a_constraint_that_strict_mode_lacks_moves_into_the_description(dialect):
    fields = prepare(spec(Refund).parameters, dialect).strict["properties"]
    assert fields["title"]["description"] == 'A summary. {"maxLength": 80}'
    assert fields["priority"]["description"] == 'How soon. {"default": "low"}'


@pytest.mark.parametrize(
    ("fields", "required", "strict"),
    [
        ({"a": TEXT}, "a", 20),
        (dict.fromkeys("abcde", TEXT), "", 4),
        (dict.fromkeys("abc", {"type": ["string", "null"]}), "abc", 5),  # noqa: RUF024
    ],
)
def test_claude_gets_strict_tools_up_to_its_caps(api, connect, fields, required, strict):
    ask(connect(CLAUDE), tools=[tool(f"t{n}", required, **fields) for n in range(22)])
    assert strictness(api.requests[0]) == [True] * strict + [False] * (22 - strict)
