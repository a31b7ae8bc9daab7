from decimal import Decimal
from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from approvals.queue.forms.arguments import ArgumentsForm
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


def submit(schema=SCHEMA, arguments=ARGUMENTS, **changes):
    blank = ArgumentsForm(schema, arguments)
    data = {f.name: "\r\n".join(f"{f.initial}.".splitlines())[:-1] for f in blank}
    data |= {f"argument-{name}": typed for name, typed in changes.items()}
    form = ArgumentsForm(schema, arguments, data)
    form.is_valid()
    return form


def test_each_kind_of_value_gets_a_fitting_control():
    widgets = {field.label: field.widget_type for field in ArgumentsForm(SCHEMA, ARGUMENTS)}
    assert {k for k, v in widgets.items() if v == "select"} == {
        "Speed",
        "Floor",
        "Insured",
        "Signed",
    }
    assert {k for k, v in widgets.items() if v == "textarea"} == {"Letter", "Address", "Tags"}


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
        ("address", '{"city": "Oslo"}', {"city": "Oslo"}),
        ("tags", '["a"]', ["a"]),
    ],
)
def test_what_is_typed_becomes_a_value_of_the_right_type(name, typed, value):
    assert submit(**{name: typed}).arguments == ARGUMENTS | {name: value}


def test_an_optional_field_that_is_emptied_is_left_out():
    assert set(ARGUMENTS) - set(submit(memo="", tags=" ").arguments) == {"memo", "tags"}


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("speed", '"warp"'),
        ("count", "1.5"),
        ("weight", "inf"),
        ("price", "12,50"),
        ("price", "NaN"),
        ("label", "a\x00b"),
        ("address", "{'city': 1}"),
        ("address", "[" * 5000),
    ],
)
def test_what_cannot_be_read_is_an_error_beside_its_field(name, typed):
    assert list(submit(**{name: typed}).errors) == [f"argument-{name}"]


def test_an_objection_to_a_nested_value_names_the_part():
    form = submit()
    form.add_refusal(InvalidError("Bad", fields={"address.city": "Too far", "": "No"}))
    assert form.errors == {"argument-address": ["city: Too far"], "__all__": ["No"]}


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
    edited = submit(schema, arguments, digest="d", extra="7", absent="false").arguments
    assert edited == arguments | {"digest": "d", "extra": 7, "absent": False}
