"""Schemas as other people's servers write them, from the listing to the call."""

import json

import pytest

from approvals.queue.forms.arguments import ArgumentsForm
from approvals.rules import paths
from assistant.evals import checks
from assistant.remote import definitions, listing, review, schemas
from assistant.remote.models import ServerTool
from assistant.tools import registry
from assistant.tools.tool import ArgumentsError
from project.core.errors import InvalidError
from tests.support.driving import approve
from tests.support.model_server import call

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
ELSEWHERE = {"$ref": "urn:example:elsewhere"}
INTEGER = {"type": "integer"}


def taking(field, **more):
    return {"type": "object", "properties": {"a": field}, **more}


PAIR = taking(
    {
        "type": "array",
        "items": [INTEGER, {"$ref": "#/properties/a/items/0"}],
        "additionalItems": False,
    },
    **{"$schema": DRAFT_7},
)
LETTERS = taking({"type": "string", "pattern": r"^(?!x)(?<name>[\p{L} ]+)$"})
NAMED = taking({"patternProperties": {r"^\p{Lu}": INTEGER}, "additionalProperties": False})
ABOVE = taking({"type": "number", "minimum": 1, "exclusiveMinimum": True}, **{"$schema": DRAFT_4})
UNUSED = taking({"$ref": "#/$defs/used"}, **{"$defs": {"used": INTEGER, "unused": ELSEWHERE}})
BOOLEAN = taking({"type": "array", "items": {"$ref": "#/$defs/no"}}, **{"$defs": {"no": False}})
ANYTHING = taking({"$ref": "#/$defs/any"}, **{"$defs": {"any": True}})


@pytest.fixture
def offer(notes, admin):
    def offer(schema):
        notes.offer("add", schema=schema)
        listing.refresh(["notes"])
        row = ServerTool.objects.get()
        assert row.problem == ""
        review.set_use(row, "write", is_for_customers=True, digest=row.digest, actor=admin)
        return registry.all_tools()["notes__add"]

    return offer


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (PAIR, [1, 2], [1, "two"]),
        (PAIR, [1], [1, 2, 3]),
        (LETTERS, "Zoë 李", "R2"),
        (NAMED, {"É": 1}, {"é": 1}),
        (NAMED, {}, {"É": "one"}),
        (ABOVE, 1.5, 1),
        (UNUSED, 1, "one"),
        (BOOLEAN, [], [1]),
        (taking(INTEGER | {"examples": [ELSEWHERE]}), 1, "one"),
    ],
)
def test_a_valid_schema_is_accepted_and_enforced(schema, good, bad):
    assert definitions.problem({"parameters": schema}) == ""
    validate = definitions.validator(schemas.modern(schema))
    assert validate({"a": good}) == {"a": good}
    with pytest.raises(ArgumentsError):
        validate({"a": bad})


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (taking({"pattern": "("}), "not valid"),
        (taking({"$ref": "#/$defs/b"}, **{"$defs": {"b": {"items": ELSEWHERE}}}), "another"),
        (taking({"$ref": "#b"}, **{"$defs": {"b": {"$anchor": "b"} | ELSEWHERE}}), "another"),
    ],
)
def test_a_schema_that_cannot_be_enforced_is_refused(schema, words):
    assert words in definitions.problem({"parameters": schema})


def test_a_schema_in_the_latest_words_is_unchanged_so_its_digest_holds():
    schema = taking({"items": INTEGER, "exclusiveMinimum": 1}, **{"$schema": DRAFT_7})
    assert json.dumps(schemas.modern(schema)) == json.dumps(schema)


@pytest.mark.parametrize(
    ("schema", "bad", "testable", "objection"),
    [
        (PAIR, [1, "two"], "arguments.a[any]", "Enter a whole number."),
        (LETTERS, "R2", "arguments.a", "This is not in the form that the tool expects"),
        (UNUSED, "one", "arguments.a", "Enter a whole number."),
        (BOOLEAN, [1], "arguments.a[count]", "The tool does not accept this value."),
    ],
)
def test_the_edit_form_and_the_rule_editor_read_it(offer, schema, bad, testable, objection):
    tool = offer(schema)
    assert testable in paths.testable(tool)

    with pytest.raises(ArgumentsError) as refused:
        tool.validate({"a": bad})
    form = ArgumentsForm(tool.parameters, {"a": bad})
    form.add_refusal(InvalidError("Refused.", fields=refused.value.problems))
    assert objection in form.errors.as_text()


def test_a_definition_that_allows_anything_has_a_control_and_is_checked(offer):
    tool = offer(ANYTHING)
    assert ArgumentsForm(tool.parameters, {"a": 1})["argument-a"].value() == "1"
    assert paths.testable(tool) == {}
    assert ("notes__add", "The parameter a has no description.") in checks.findings([tool])


def test_a_tuple_reaches_each_provider_and_then_the_server(
    offer, notes, chat, supervisor, each_provider
):
    offer(PAIR)
    approve(chat.propose(call("notes__add", a=[1, 2])), supervisor)
    assert notes.calls == [("add", {"a": [1, 2]})]


def test_a_tool_that_an_earlier_version_refused_comes_up_for_review(notes):
    ServerTool.objects.update(problem="Its schema is not valid JSON Schema.")
    listing.refresh(["notes"])
    assert ServerTool.objects.values_list("problem", "use").get() == ("", "suspended")


def test_a_request_that_waits_with_a_whole_float_sends_an_integer(offer, notes, chat, supervisor):
    fields = {
        "id": {"anyOf": [{"$ref": "#/$defs/id"}, {"type": "null"}]},
        "price": {"type": "number"},
        "either": {"type": ["integer", "number"]},
    }
    offer(taking({"type": "array", "items": {"properties": fields}}, **{"$defs": {"id": INTEGER}}))
    add = chat.propose(call("notes__add", a=[dict.fromkeys(fields, 42.0)]))
    assert repr(add.arguments["a"][0]["id"]) == "42.0"

    approve(add, supervisor)

    sent = {name: repr(value) for name, value in notes.calls[0][1]["a"][0].items()}
    assert (add.state, sent) == ("succeeded", {"id": "42", "price": "42.0", "either": "42.0"})


DAYS = taking({"type": ["integer", "null"], "default": 7})


def test_a_null_is_sent_in_place_of_the_default(offer, notes, chat, supervisor):
    offer(DAYS)
    approve(chat.propose(call("notes__add", a=None)), supervisor)
    assert notes.calls == [("add", {"a": None})]


def test_an_editor_who_empties_a_field_does_not_bring_its_default_back():
    assert ArgumentsForm(DAYS, {"a": 3}, {"argument-a": ""}).arguments == {"a": None}
