from dataclasses import dataclass, replace

import pytest
from pydantic import BaseModel, Field

from assistant.providers.schemas import prepare, takes_null
from assistant.testing import context_for, run
from assistant.tools import Arguments, Context, executor, large_catalogue, read_tool
from assistant.tools.tool import ArgumentsError, Kind
from tests.support.driving import approve
from tests.support.model_server import call
from tests.support.tools import post_letter

NAN = float("nan")


class Snooze(Arguments):
    days: int | None = 7
    count: int = 1


class Photo(BaseModel):
    name: str = "Lamp"
    thumb: bytes = b"\x89PNG\xff"
    secret: str = Field("hidden", exclude=True)


@dataclass
class Rated:
    rating: float = NAN


def returning(value, **options):
    @read_tool(**options)
    def fetch(context: Context, arguments: Arguments):
        """Fetches."""
        return value

    return run(fetch, context_for("ann"))


def test_null_is_kept_where_it_is_a_value_and_dropped_where_it_cannot_be():
    @read_tool()
    def snooze(context: Context, arguments: Snooze):
        """Snoozes."""
        return arguments

    assert run(snooze, context_for("ann"), days=None, count=None) == {"days": None, "count": 1}
    assert run(snooze, context_for("ann")) == {"days": 7, "count": 1}


@pytest.mark.parametrize(
    ("field", "is_strict"),
    [
        ({"type": ["string", "null"]}, False),
        ({"type": ["integer", "null"], "default": 7}, False),
        ({"type": "object", "properties": {"a": {"type": ["string", "null"]}}}, False),
        ({"$ref": "#/$defs/Maybe"}, False),
        ({"$ref": "#/$defs/Anything"}, False),
        ({"type": ["string", "null"], "default": None}, True),
        ({"type": "string"}, True),
    ],
)
def test_strict_mode_is_never_left_to_write_a_null_that_clears(field, is_strict):
    defined = {"Maybe": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "Anything": True}
    schema = {"type": "object", "properties": {"x": field}, "$defs": defined}
    assert bool(prepare(schema, "openai").strict) == is_strict


@pytest.mark.parametrize("dialect", ["openai", "anthropic"])
def test_a_bare_object_takes_any_arguments(dialect):
    assert prepare({"type": "object"}, dialect).best["additionalProperties"] is True
    assert prepare({"type": "object", "properties": {}}, dialect).strict


def test_an_older_drafts_tuple_is_sent_in_todays_form():
    pair = {"type": "array", "items": [{"type": "number"}] * 2}
    sent = prepare({"type": "object", "properties": {"x": pair}}, "anthropic").best
    assert sent["properties"]["x"] == {"type": "array", "prefixItems": pair["items"], "items": {}}


@pytest.mark.parametrize(
    ("value", "result"),
    [
        ({"name": "Lamp", "rating": NAN}, {"name": "Lamp", "rating": None}),
        (Photo(), {"name": "Lamp", "thumb": "[bytes left out]"}),
        ([Rated(), object()], {"result": [{"rating": None}, "[object left out]"]}),
        ({"cut \ud83d": "cut \ud83d"}, {"cut \ufffd": "cut \ufffd"}),
        ('{"name": "Lamp"}', {"name": "Lamp"}),
        ("[not JSON]", {"result": "[not JSON]"}),
    ],
)
def test_the_rest_of_a_result_gets_through(value, result):
    assert returning(value) == result


def test_a_result_that_holds_itself_ends():
    loop = {"name": "Lamp"}
    loop |= {"a": loop, "b": loop}
    assert returning(loop) == {"name": "Lamp", "a": "[dict left out]", "b": "[dict left out]"}


def test_json_text_stays_under_its_mark():
    assert returning('{"id": "W1"}', untrusted=("result",)) == {"result": {"id": "W1"}}


def test_a_write_that_returned_has_succeeded(chat, supervisor, monkeypatch):
    monkeypatch.setitem(vars(post_letter), "run", lambda context, arguments: {"rating": NAN})
    letter = chat.propose(call("post_letter", to="Ann"))
    approve(letter, supervisor)
    assert (letter.state, letter.result) == ("succeeded", {"rating": None})


def test_no_model_is_offered_a_boolean_for_a_fields_schema():
    odd = replace(
        post_letter,
        parameters={"type": "object", "properties": {"a": True, "b": False}},
        guarded=(),
        sensitive=(),
    )
    assert large_catalogue.definition(odd)["parameters"]["properties"] == {"a": {}}


def test_a_server_that_sees_omissions_is_not_sent_strict_modes_nulls():
    schema = {"type": "object", "properties": {"a": {"type": ["string", "null"], "default": None}}}
    for sees_omissions in (True, False):
        tool = replace(
            post_letter, parameters=schema, guarded=(), sensitive=(), sees_omissions=sees_omissions
        )
        offered = large_catalogue.definition(tool)["parameters"]
        assert bool(prepare(offered, "openai").strict) != sees_omissions


def test_a_reference_to_any_place_says_whether_null_is_a_value():
    root = {"properties": {"a": {"type": ["string", "null"]}, "b": {"type": "string"}}}
    assert [takes_null({"$ref": f"#/properties/{name}"}, root) for name in "ab"] == [True, False]


def test_a_write_is_refused_a_null_that_it_cannot_take():
    @read_tool()
    def snooze(context: Context, arguments: Snooze):
        """Snoozes."""

    with pytest.raises(ArgumentsError, match="count"):
        executor.validate(replace(snooze, kind=Kind.WRITE), {"count": None})
