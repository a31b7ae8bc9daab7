"""`bind` in an `mcpServers` file. The tests of OpenAPI cover the rest of what both share."""

import json
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import Group, Permission

from assistant.remote import binding, definitions, listing
from assistant.remote.models import Server, ServerTool
from assistant.tools import registry
from tests.support.driving import approve, request_for
from tests.support.mcp_server import NOTE
from tests.support.model_server import call

SIGNED = {"type": "object", "properties": {"text": {}, "author": {}}, "required": ["author"]}


def test_a_bound_argument_is_the_requesters(connect, unlisted_notes, chat, supervisor):
    unlisted_notes.offer("sign", schema=SIGNED)
    connect(notes=unlisted_notes.entry | {"bind": {"author": "username"}})
    ServerTool.objects.update(is_for_customers=False)
    assert chat.propose(call("notes__sign", Author="admin")).state == "refused"

    signing = chat.propose(call("notes__sign", text="Hi"))
    assert request_for(signing).current.facts == {"requester_username": "customer"}
    approve(signing, supervisor)

    assert unlisted_notes.calls == [("sign", {"text": "Hi", "author": "customer"})]


def test_a_field_that_refers_to_a_bound_one_keeps_its_schema():
    fields = {"author": {"type": "string"}, "reader": {"$ref": "#/properties/author"}}
    schema = binding.offered({"parameters": {"properties": fields}, "bind": {"author": "username"}})
    assert definitions.validator(schema)({"reader": "jo"}) == {"reader": "jo"}


def test_without_bind_a_stored_tool_keeps_its_definition_review_and_customers(notes, customer):
    stored = json.dumps({"description": "Adds a note.", "parameters": NOTE})
    ServerTool.objects.update(definition_json=stored, accepted_json=stored, use="read")
    listing.refresh(["notes"])
    tool = registry.tools_for(customer)["notes__add"]
    assert (tool.kind, tool.parameters, tool.has_facts) == ("read", NOTE, False)


def test_customers_need_an_admins_word_for_a_tool_with_nothing_bound(notes, customer, supervisor):
    ServerTool.objects.update(is_for_customers=False)
    assert ["notes__add" in registry.tools_for(u) for u in (customer, supervisor)] == [False, True]


def test_a_bound_name_is_bound_in_any_spelling_and_refused_further_in(
    connect, unlisted_notes, chat
):
    unlisted_notes.offer("sign", schema=SIGNED)
    connect(notes=unlisted_notes.entry | {"bind": {"Author": "username"}})
    assert list(registry.get("notes__sign").parameters["properties"]) == ["text"]
    assert chat.propose(call("notes__sign", text={"author": "admin"})).state == "refused"


@pytest.mark.parametrize("admitted", ["everyone", "customers", "staff", "nobody"])
def test_an_upgrade_keeps_the_tools_of_customers_who_were_admitted(notes, admitted):
    ServerTool.objects.update(is_for_customers=False)
    Server.objects.update(is_for_everyone=admitted == "everyone")
    if admitted in ("customers", "staff"):
        Server.objects.get().groups.add(group := Group.objects.create(name="Admitted"))
        group.permissions.set(Permission.objects.all()[: int(admitted == "staff")])

    import_module("assistant.remote.migrations.0005_customers_keep_their_tools").keep(apps, None)

    assert ServerTool.objects.get().is_for_customers == (admitted in ("everyone", "customers"))
