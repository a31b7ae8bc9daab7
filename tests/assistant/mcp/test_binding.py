"""`bind` in an `mcpServers` file. The tests of OpenAPI cover the rest of what both share."""

import json

from assistant.remote import binding, definitions, listing
from assistant.remote.models import ServerTool
from assistant.tools import registry
from tests.support.driving import approve, request_for
from tests.support.mcp_server import NOTE, TOKEN, NotesServer
from tests.support.model_server import call

SIGNED = {"type": "object", "properties": {"text": {}, "author": {}}, "required": ["author"]}


def test_a_bound_argument_is_the_requesters_and_an_unbound_tool_is_for_staff(
    connect, chat, supervisor
):
    with NotesServer() as notes:
        notes.offer("sign", schema=SIGNED)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        connect(notes={"url": notes.url, "headers": headers, "bind": {"author": "username"}})
        assert ["notes__add" in registry.tools_for(u) for u in (chat.user, supervisor)] == [
            False,
            True,
        ]
        assert chat.propose(call("notes__sign", Author="admin")).state == "refused"

        signing = chat.propose(call("notes__sign", text="Hi"))
        assert request_for(signing).current.facts == {"requester_username": "customer"}
        approve(signing, supervisor)

        assert notes.calls == [("sign", {"text": "Hi", "author": "customer"})]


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
