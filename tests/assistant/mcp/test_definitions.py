import json
import re
from itertools import product

import pytest
from referencing.exceptions import Unresolvable

from assistant.mcp import config
from assistant.remote import definitions
from assistant.remote.config import ConfigError
from tests.support.mcp_server import NotesServer

NAMES = ["a", "a_", "_a", "a__a", "a.a", "a_a", "a a", "é", "1", "a" * 70, "a" * 71]


def test_every_pair_of_names_maps_to_an_allowed_name_of_its_own():
    pairs = list(product(NAMES, NAMES))
    names = {definitions.local_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", name) for name in names)


def test_a_remote_reference_is_never_fetched():
    with NotesServer() as server:
        schema = {"type": "object", "properties": {"a": {"$ref": server.url}}}
        assert "another document" in definitions.problem({"parameters": schema})
        with pytest.raises(Unresolvable):
            definitions.validator(schema)({"a": 1})
        assert server.requests == 0


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", "properties": []},
        {"type": "object", "oneOf": [{}]},
        {"type": "object", "description": "x" * 40_000},
    ],
)
def test_a_schema_that_would_break_model_requests_is_not_offered(schema):
    assert definitions.problem({"parameters": schema})


def test_a_default_that_the_schema_refuses_is_left_out():
    schema = {"type": "object", "properties": {"a": {"type": "integer", "default": ""}}}
    assert definitions.validator(schema)({}) == {}


@pytest.fixture
def read(settings, tmp_path):
    def read(servers):
        settings.SAYSO_MCP_CONFIG = tmp_path / "mcp.json"
        text = json.dumps({"mcpServers": servers}, indent=2)
        settings.SAYSO_MCP_CONFIG.write_text(text, encoding="utf-8-sig", newline="\r\n")
        return config.servers()

    return read


def test_the_usual_file_is_read_with_variables_filled_in(read, monkeypatch):
    monkeypatch.setenv("KEY", "s3cret")
    env = {"A": "${KEY}", "B": "x${env:KEY}", "C": "${NOT_SET:-plain}", "PORT": 80}
    off = {"command": "${NOT_SET}", "disabled": True}
    servers = read({"one": {"command": "run", "env": env, "autoApprove": []}, "off": off})
    assert list(servers) == ["one"]
    assert servers["one"].env == {"A": "s3cret", "B": "xs3cret", "C": "plain", "PORT": "80"}


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({"command": "run", "env": {"A": "${NOT_SET}"}}, "one.env.A: the variable NOT_SET is not"),
        ({}, 'one: give either "command" or "url"'),
        ({"url": "s3cret@localhost"}, "must start with https"),
        ({"type": "sse", "url": "http://localhost"}, "one.type: Input should be"),
    ],
)
def test_a_wrong_entry_is_named_without_its_values(read, server, message):
    with pytest.raises(ConfigError, match=message) as raised:
        read({"one": server})
    assert "s3cret" not in str(raised.value)
