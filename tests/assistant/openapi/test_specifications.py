"""From a specification and a configuration to definitions and requests."""

import json

import pytest

from assistant.openapi import config, requests
from assistant.openapi.source import Apis
from assistant.remote import definitions
from assistant.tools.sources import SourceError
from assistant.tools.tool import ArgumentsError

TEXT = {"type": "string"}
LIST = {"type": "array", "items": TEXT}
FORM = "application/x-www-form-urlencoded"


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body(schema, media_type="application/json"):
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def query(**fields):
    return {"parameters": [{"in": "query", "name": "q", **fields}]}


@pytest.fixture
def define(configure, tmp_path):
    """The definition of a specification's one operation."""

    def define(operation, *, path="/a", schemas=None, version="3.1.0", **options):
        document = {"swagger" if version == "2.0" else "openapi": version}
        document |= {"paths": {path: {"post": operation}}, "components": {"schemas": schemas}}
        (tmp_path / "api.json").write_text(json.dumps(document))
        configure(spec="api.json", operations=[{"id": f"POST {path}", "name": "it", **options}])
        return Apis().list_tools("shop")["it"].definition

    return define


def sent(definition, **arguments):
    assert definitions.problem(definition) == ""
    valid = definitions.validator(definition["parameters"])(arguments)
    request = requests.build(config.apis()["shop"], definition, valid, "key")
    return f"{request.url.raw_path.decode()} {request.read().decode()}".strip()


def test_the_shops_yaml_has_a_cycle_a_null_a_clash_and_a_default(configure):
    configure()
    listed = Apis().list_tools("shop")
    change = listed["changeOrder"].definition

    assert listed["getOrder"].definition["title"] == "Look up an order"
    assert "total" not in change["parameters"]["properties"]
    nested = {"replaces": {"country": "NO"}}
    assert sent(change, id="A", body_id=1, country=None, replaces=nested) == (
        '/api/orders/A {"id":1,"country":null,"replaces":{"replaces":{"country":"NO"}}}'
    )
    with pytest.raises(ArgumentsError, match=r"replaces\.replaces\.country"):
        sent(change, id="A", replaces={"replaces": {"country": "UK"}})


def test_kinds_that_extend_their_own_union_can_be_validated(define):
    cat = {"allOf": [ref("Pet"), {"properties": {"lives": {"type": "integer"}}}]}
    definition = define(body(ref("Pet")), schemas={"Pet": {"oneOf": [ref("Cat")]}, "Cat": cat})
    assert sent(definition, body={"lives": 9}) == '/api/a {"lives":9}'
    with pytest.raises(ArgumentsError):
        sent(definition, body={"lives": "nine"})


def test_a_schema_too_large_to_write_out_loses_its_depths(define):
    schemas = {f"S{n}": {"properties": dict.fromkeys("abcd", ref(f"S{n + 1}"))} for n in range(30)}
    definition = define(body(ref("S0")), schemas=schemas | {"S30": TEXT})
    assert sent(definition, a={"b": {}}) == '/api/a {"a":{"b":{}}}'


@pytest.mark.parametrize(
    ("operation", "arguments", "request_"),
    [
        (query(schema=LIST), {"q": ["a&b", "c"]}, "?q=a%26b&q=c"),
        (query(schema=LIST, explode=False), {"q": ["a", "b"]}, "?q=a%2Cb"),
        (query(schema={}, style="deepObject"), {"q": {"a": True}}, "?q%5Ba%5D=true"),
        (query(content={"application/json": {}}), {"q": [1]}, "?q=%5B1%5D"),
        (query(schema={"type": ["string", "null"]}), {"q": None}, ""),
        (query(name="page[size]", schema={}), {"page_size_": 5}, "?page%5Bsize%5D=5"),
        (body(LIST), {"body": ["a"]}, ' ["a"]'),
        (body(TEXT, "text/plain"), {"body": "é"}, " é"),
        (body({"properties": {"a": {}}}, FORM), {"a": {"b": [1]}}, " a%5Bb%5D%5B0%5D=1"),
    ],
)
def test_values_are_written_as_the_specification_says(define, operation, arguments, request_):
    assert sent(define(operation), **arguments) == f"/api/a{request_}"


def test_swaggers_lists_forms_and_bodies(define):
    field = {"in": "formData", "name": "note", "type": "string"}
    form = {"parameters": [field, {"in": "query", "name": "q", **LIST}]}
    assert sent(define(form, version="2.0"), q=["a", "b"], note="x") == "/api/a?q=a%2Cb note=x"

    parts = define({"parameters": [field], "consumes": ["multipart/form-data"]}, version="2.0")
    assert 'name="note"\r\n\r\nx' in sent(parts, note="x")

    schema = {"properties": {"a": TEXT | {"x-nullable": True}}}
    whole = {"parameters": [{"in": "body", "name": "b", "schema": schema}]}
    assert sent(define(whole, version="2.0"), a=None) == '/api/a {"a":null}'


def test_a_path_value_stays_in_its_segment(define):
    definition = define({}, path="/a/{id}/b")
    assert sent(definition, id="x?y#z;é") == "/api/a/x%3Fy%23z%3B%C3%A9/b"
    for value in ["", ".", "..", "..;", "../b", "a/b", "a\\b", "%2e%2e", "a%2Fb", "a\n"]:
        with pytest.raises(ArgumentsError, match="one part of a path"):
            sent(definition, id=value)


def test_the_model_sets_no_header_of_ours_and_cannot_add_one(define):
    names = ["Authorization", "Host", "X-HTTP-Method-Override", "X-Key", "X-Note"]
    operation = {"parameters": [{"in": "header", "name": name, "schema": TEXT} for name in names]}
    definition = define(operation, idempotency={"header": "x-key", "seconds": 60})
    assert list(definition["parameters"]["properties"]) == ["X-Note"]
    with pytest.raises(ArgumentsError, match="one line"):
        sent(definition, **{"X-Note": "a\r\nHost: b"})


@pytest.mark.parametrize(("operation", "name"), [(query(schema={}), "q"), (body({}), "body")])
def test_a_free_object_cannot_override_a_bound_value(define, operation, name):
    definition = define(operation, path="/{user_id}", bind={"user_id": "username"})
    for key in ["user_id", "UserID", "user_id[0]"]:
        with pytest.raises(ArgumentsError, match="set for you"):
            requests.check(definition, {name: {key: "another"}})


def test_every_spelling_of_a_bound_parameter_is_bound(define):
    header = {"in": "header", "name": "X-Forwarded-User", "schema": TEXT}
    operation = body({"properties": {"userId": TEXT, "note": TEXT}}) | {"parameters": [header]}
    bind = {"user_id": "username", "X-Forwarded-User": "username"}
    definition = define(operation, path="/{user_id}", bind=bind)
    assert set(definition["bind"]) == {"user_id", "userId", "X-Forwarded-User"}


def test_the_fields_of_a_body_that_may_be_null_can_be_bound(define):
    optional = {"anyOf": [{"properties": {"user": TEXT}}, {"type": "null"}]}
    assert define(body(optional), bind={"user": "username"})["bind"] == {"user": "username"}


def test_an_unusable_operation_hides_no_misspelt_name(configure, tmp_path):
    spec = tmp_path / "shop.yaml"
    spec.write_text(spec.read_text().replace("paths:", "paths:\n  /../up: {get: {}}"))
    configure(operations=["getOrder", "GET /../up"], fixed={"custmer_id": "7"})
    with pytest.raises(SourceError, match="has a parameter custmer_id"):
        Apis().check()


def test_what_cannot_be_sent_is_named_and_nothing_is_fetched(define, server):
    remote = {"$ref": f"{server.url}/other.json"}
    upload = {"properties": {"file": {"format": "binary"}}, "required": ["file"]}
    for operation, path, problem in [
        (query(schema=remote), "/a", "another document"),
        ({"parameters": [remote]}, "/a", "another document"),
        (body(ref("Missing")), "/a", "leads nowhere"),
        (body(TEXT, "image/png"), "/a", "not JSON"),
        (body(upload, "multipart/form-data"), "/a", "parameter file"),
        ({}, "@elsewhere.invalid/a", "outside the configured address"),
        ({}, "/../a", "outside the configured address"),
    ]:
        assert problem in definitions.problem(define(operation, path=path))
    assert sent(define(query(schema=remote), arguments=[])) == "/api/a"
    assert server.seen == []


def change(**options):
    return {"operations": ["getOrder", {"id": "changeOrder", **options}]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"operations": ["getOrders"]}, r"no operation getOrders \(there is getOrder\)"),
        ({"operations": ["getOrder"] * 2}, "two operations are named getOrder"),
        ({"bind": {"customer": "customer_id"}}, "no usable operation has a parameter customer"),
        ({"bind": {"customer_id": "first_name"}}, "shop.bind.customer_id: Input should be"),
        ({"binds": {}}, "shop.binds: Extra inputs"),
        ({"url": "https://me:s3cret@shop.invalid"}, 'put credentials and parameters in "headers"'),
        ({"headers": {"A": "s3cret ${NOT_SET}"}}, "the variable NOT_SET is not set"),
        ({"headers": {"A": "s3cret\n"}}, "one line of ASCII"),
        ({"fixed": {"id": "${SHOP_TOKEN}"}}, "cannot come from the environment"),
        ({"spec": "gone.yaml"}, "cannot read .*gone.yaml"),
        ({"spec": "https://shop.invalid/openapi.json"}, "download the specification"),
        (
            change(bind={"Idempotency-Key": "email"}) | {"headers": {"Idempotency-Key": "1"}},
            "changeOrder has no parameter Idempotency-Key",
        ),
        (
            change(fixed={"id": "B"}, facts={"operation": "getOrder", "fields": ["a"]})
            | {"fixed": {"id": "A"}},
            "getOrder would read another id",
        ),
        (change(arguments=["colour"]), "changeOrder has no parameter colour"),
        (change(facts={"operation": "other", "fields": ["a"]}), "must name another"),
        (
            change(facts={"operation": "getOrder", "fields": ["a"], "arguments": {"id": "status"}}),
            "the write requires no argument status",
        ),
    ],
)
def test_a_mistake_stops_the_start_and_quotes_no_secret(configure, keys, message):
    configure(**keys)
    with pytest.raises(SourceError, match=message) as raised:
        Apis().check()
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [", "cannot read"),
        ("- a", "not an OpenAPI"),
        ("openapi: 4", "3.0 or"),
        ("#" * 99, "98"),
    ],
)
def test_a_file_that_is_no_specification_or_too_large(configure, settings, tmp_path, text, message):
    settings.SAYSO_MAX_SPEC_BYTES = 98
    configure()
    (tmp_path / "shop.yaml").write_text(text)
    with pytest.raises(SourceError, match=message):
        Apis().check()


def test_an_api_and_an_mcp_server_cannot_share_a_name(configure, settings, tmp_path):
    settings.SAYSO_MCP_CONFIG = tmp_path / "mcp.json"
    settings.SAYSO_MCP_CONFIG.write_text('{"mcpServers": {"shop": {"command": "unused"}}}')
    settings.SAYSO_TOOL_SOURCES = ["assistant.mcp.source.Servers", *settings.SAYSO_TOOL_SOURCES]
    configure()
    with pytest.raises(SourceError, match="shop is named in SAYSO_MCP_CONFIG too"):
        Apis().check()
