from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Literal

import pytest
from django.core.exceptions import BadRequest
from pydantic import BaseModel, Field, field_validator

from approvals.actions.edit import RefusedEditError
from approvals.queue.forms.arguments import ArgumentsForm
from assistant.remote.definitions import validator
from assistant.tools import Arguments, Context, write_tool
from assistant.tools.tool import ArgumentsError
from project.core.errors import InvalidError


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


class Address(BaseModel):
    city: str


class Parcel(BaseModel):
    speed: Speed
    floor: Literal[1, 2] | None = None
    insured: bool
    signed: bool | None = None
    count: int
    weight: float
    price: Decimal
    tip: Decimal | None = None
    label: str = Field("Fragile", description="<b>Printed</b> on the lid.")
    memo: str | None = None
    letter: str
    address: Address
    tags: list[str] = []


SCHEMA = Parcel.model_json_schema()
ARGUMENTS = Parcel(
    speed="slow",
    insured=True,
    count=2,
    weight=1e-7,
    price="12345678901234567.10",
    memo="Knock",
    letter=" One\ntwo\r\nthree\r",
    address={"city": "Łódź"},
).model_dump(mode="json")


def send(form, typed=()):
    """Post a form's page as a browser would, with some controls retyped or a button pressed."""
    data = {f.name: "\r\n".join(f"{f.value()}.".splitlines())[:-1] for f in form}
    return ArgumentsForm(form.schema, {}, data | dict(typed))


def submit(schema=SCHEMA, arguments=ARGUMENTS, **changes):
    return send(ArgumentsForm(schema, arguments), {f"argument-{k}": v for k, v in changes.items()})


def test_each_kind_of_value_gets_a_fitting_control():
    widgets = {field.label: field.widget_type for field in ArgumentsForm(SCHEMA, ARGUMENTS)}
    assert {k for k, v in widgets.items() if v == "select"} == {
        "Speed",
        "Floor",
        "Insured",
        "Signed",
    }
    assert {k for k, v in widgets.items() if v == "textarea"} == {"Letter"}
    assert widgets["City"] == "text"


def test_fields_left_alone_keep_their_values_exactly():
    assert submit().arguments == ARGUMENTS


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("speed", '"fast"', "fast"),
        ("floor", "2", 2),
        ("insured", "false", False),
        ("signed", "true", True),
        ("count", " 3 ", 3),
        ("weight", "2.5", 2.5),
        ("price", "12345678901234567.11", "12345678901234567.11"),
        ("price", "12345678901234567.1", "12345678901234567.10"),
        ("tip", "0.10", "0.10"),
        ("label", "", ""),
        ("letter", "One\r\nfour", "One\nfour"),
    ],
)
def test_what_is_typed_becomes_a_value_of_the_right_type(name, typed, value):
    assert submit(**{name: typed}).arguments == ARGUMENTS | {name: value}


def test_an_optional_field_that_is_emptied_is_left_out():
    assert set(ARGUMENTS) - set(submit(memo="").arguments) == {"memo"}


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("speed", '"warp"'),
        ("count", "1.5"),
        ("weight", "inf"),
        ("price", "12,50"),
        ("price", "NaN"),
        ("label", "a\x00b"),
    ],
)
def test_what_cannot_be_read_is_an_error_beside_its_field(name, typed):
    assert list(submit(**{name: typed}).errors) == [f"argument-{name}"]


def test_an_objection_in_a_tools_own_words_stands_beside_the_part_that_it_names():
    form = submit()
    form.add_refusal(InvalidError("Bad", fields={"address.city": "Too far", "": "No"}))
    assert form.errors == {"part-address/city": ["Too far"], "__all__": ["No"]}


def test_a_schema_that_pydantic_would_not_write_works_too():
    schema = {
        "properties": {
            "digest": {"type": ["string", "null"]},
            "anything": True,
            "loop": {"$ref": "#/properties/loop"},
            "absent": {"type": "boolean"},
            "never": {"type": "null"},
            "wrong": {"type": "string"},
        }
    }
    arguments = {"digest": None, "anything": [1], "loop": "x", "wrong": 5, "extra": {"a": None}}
    assert submit(schema, arguments).arguments == arguments
    typed = {"argument-digest": "d", "part-extra/a": "7", "argument-absent": "false"}
    edited = send(ArgumentsForm(schema, arguments), typed).arguments
    assert edited == arguments | {"digest": "d", "extra": {"a": 7}, "absent": False}


class Line(BaseModel):
    sku: str = Field(min_length=3, pattern="^[A-Z]+$")
    count: int = Field(ge=1, le=9)
    notes: list[str] = Field([], max_length=1)


class Card(BaseModel):
    kind: Literal["card"]
    card: str = Field(max_length=4)


class Bank(BaseModel):
    kind: Literal["bank"]
    iban: str


class Folder(BaseModel):
    name: str
    inside: "Folder | None" = None


class Order(Arguments):
    amount: Decimal = Field(gt=0, decimal_places=2)
    lines: list[Line] = Field(min_length=1)
    payment: Card | Bank = Field(discriminator="kind")
    fallback: Card | Bank | None = None
    folder: Folder | None = None
    stock: dict[str, int] = {}
    day: date | None = None

    @field_validator("day")
    @classmethod
    def is_a_workday(cls, day):
        if day and day.weekday() > 4:
            raise ValueError("We are closed then.")
        return day


@write_tool()
def order(context: Context, arguments: Order):
    """Orders."""


ORDER = order.validate(
    {
        "amount": "5.10",
        "lines": [{"sku": "ONE", "count": 1}, {"sku": "TWO", "count": 2, "notes": [" a\r\nb\r"]}],
        "payment": {"kind": "card", "card": "4242"},
        "fallback": {"kind": "card", "card": "1111"},
    }
)
# The same schema, judged by Pydantic and as another server's.
JUDGES = pytest.mark.parametrize("judge", [order.validate, validator(order.parameters)])


def order_form(*steps, arguments=ORDER):
    form = ArgumentsForm(order.parameters, arguments)
    for typed in steps:
        form = send(form, typed)
    return form


def objections(form, judge=order.validate):
    assert form.is_valid()
    with pytest.raises(ArgumentsError) as refusal:
        judge(form.arguments)
    form.add_refusal(RefusedEditError("Bad", refusal.value))
    return form.errors


def test_rows_are_added_and_removed_and_the_others_keep_their_bytes():
    form = order_form({"add-argument-lines": "", "argument-amount": "6"})
    assert not form.is_valid()
    assert not form.errors
    form = send(form, {"part-lines/2/sku": "NEW", "part-lines/2/count": "3"})
    form = send(form, {"part-lines/0/count": "unreadable", "remove-part-lines/0": ""})
    assert send(form).arguments == ORDER | {
        "amount": "6",
        "lines": [ORDER["lines"][1], {"sku": "NEW", "count": 3}],
    }


def test_a_button_loses_nothing_that_cannot_be_read():
    form = order_form({"add-argument-lines": "", "argument-amount": "6,5", "part-lines/0/sku": "X"})
    assert list(form.errors) == ["argument-amount"]
    assert [form[n].value() for n in ["argument-amount", "part-lines/0/sku"]] == ["6,5", "X"]


def test_an_object_that_may_hold_itself_is_added_and_removed_a_level_at_a_time():
    form = order_form(
        {"add-argument-folder": ""},
        {"part-folder/name": "A", "add-part-folder/inside": ""},
        {"part-folder/inside/name": "B"},
    )
    assert form.arguments["folder"] == {"name": "A", "inside": {"name": "B"}}
    assert send(form, {"remove-part-folder/inside": ""}).arguments["folder"]["inside"] is None


def test_a_mapping_takes_new_names():
    assert list(order_form({"add-argument-stock": ""}).errors) == ["argument-stock"]
    form = order_form(
        {"add-argument-stock": "", "argument-stock": "a/b"}, {"part-stock/a%2Fb": "4"}
    )
    assert form.arguments["stock"] == {"a/b": 4}
    assert send(form, {"remove-part-stock/a%2Fb": ""}).arguments == ORDER


def test_a_new_row_of_a_list_with_no_schema_is_like_the_first():
    form = send(ArgumentsForm({}, {"to": [{"zip": "10001", "n": 1}]}), {"add-argument-to": ""})
    form = send(form, {"part-to/1/zip": "77034", "part-to/1/n": "2"})
    assert form.arguments["to"][1] == {"zip": "77034", "n": 2}


@JUDGES
def test_an_object_can_become_another_of_its_kinds(judge):
    form = order_form({"part-payment/kind": '"bank"'})
    assert objections(form, judge) == {"part-payment/iban": ["Fill this in."]}
    assert send(form, {"part-payment/iban": "X"}).arguments["payment"] == {
        "kind": "bank",
        "iban": "X",
    }


@JUDGES
def test_newly_required_arguments_get_empty_controls(judge):
    form = order_form({}, arguments={"lines": [{"sku": "ONE"}]})
    missing = objections(form, judge)
    assert {"argument-amount", "part-lines/0/count", "part-payment/kind"} <= set(missing)
    assert form["argument-amount"].value() == ""


@JUDGES
@pytest.mark.parametrize(
    ("name", "typed", "words"),
    [
        ("argument-amount", "", "Fill this in."),
        ("part-lines/1/count", "", "Fill this in."),
        ("part-lines/1/count", "0", "Enter 1 or more."),
        ("part-lines/1/count", "10", "Enter 9 or less."),
        ("part-lines/0/sku", "", "Fill this in."),
        ("part-lines/0/sku", "AB", "Use at least 3 characters."),
        ("part-lines/0/sku", "abc", "This is not in the form that the tool expects: ^[A-Z]+$"),
        ("part-payment/card", "12345", "Use at most 4 characters."),
        ("part-fallback/card", "12345", "Use at most 4 characters."),
    ],
)
def test_an_objection_is_worded_for_a_person_beside_its_field(judge, name, typed, words):
    assert objections(order_form({name: typed}), judge) == {name: [words]}


@pytest.mark.parametrize(
    ("name", "typed", "words"),
    [
        ("argument-amount", "0", "Enter more than 0."),
        ("argument-amount", "1.234", "Use at most 2 decimal places."),
        ("argument-day", "soon", "Give a date, such as 2030-01-31."),
        ("argument-day", "2030-01-05", "We are closed then."),
    ],
)
def test_so_is_what_only_pydantic_checks(name, typed, words):
    assert objections(order_form({name: typed})) == {name: [words]}


@JUDGES
def test_an_objection_to_a_whole_list_stands_with_the_list(judge):
    form = order_form({"remove-part-lines/0": ""}, {"remove-part-lines/0": ""}, {})
    assert objections(form, judge) == {"argument-lines": ["This needs at least 1 row."]}


def test_a_huge_list_is_edited_a_page_at_a_time(settings):
    huge = ORDER | {"lines": [{"sku": "ONE", "count": 1, "notes": []} for _ in range(3000)]}
    form = order_form({"part-lines/0/count": "10", "later": ""}, arguments=huge)
    assert "part-lines/0/count" not in form.fields
    form = send(form, {"part-lines/100/count": "2", "add-argument-lines": ""})
    form = send(form, {"part-lines/3000/sku": "END", "part-lines/3000/count": "3"})
    assert [line["count"] for line in form.arguments["lines"] if line["count"] > 1] == [10, 2, 3]
    assert objections(form) == {"part-lines/0/count": ["Enter 9 or less."]}
    assert "part-lines/0/count" in form.fields
    assert len(form.fields) < settings.DATA_UPLOAD_MAX_NUMBER_FIELDS / 10


@pytest.mark.parametrize("sent", [{"draft": "[1]"}, {"draft": "[" * 5000}, {"page": "x"}])
def test_a_damaged_hidden_field_is_a_bad_request(sent):
    with pytest.raises(BadRequest):
        ArgumentsForm(SCHEMA, ARGUMENTS, sent)
