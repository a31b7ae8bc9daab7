import json

import pytest

from assistant.remote import listing
from assistant.remote.models import Server, ServerTool
from tests.support.mcp_server import TOKEN, NotesServer


@pytest.fixture
def connect(people, settings, tmp_path):
    """Configure these servers, list their tools as a worker would, and admit everyone."""

    def connect(**servers):
        settings.SAYSO_MCP_CONFIG = tmp_path / f"mcp-{len(list(tmp_path.iterdir()))}.json"
        settings.SAYSO_MCP_CONFIG.write_text(json.dumps({"mcpServers": servers}))
        settings.SAYSO_TOOL_SOURCES = [*settings.SAYSO_TOOL_SOURCES, "assistant.mcp.source.Servers"]
        listing.refresh_due()
        Server.objects.update(is_for_everyone=True)
        ServerTool.objects.update(is_for_customers=True)

    return connect


@pytest.fixture(scope="module")
def shared_server():
    with NotesServer() as server:
        yield server


@pytest.fixture
def unlisted_notes(shared_server, monkeypatch):
    """The server as new, before Sayso is told of it. A test may stop it."""
    monkeypatch.setenv("NOTES_TOKEN", TOKEN)
    yield shared_server
    shared_server.reset()
    if not shared_server.thread.is_alive():
        shared_server.start()


@pytest.fixture
def notes(connect, unlisted_notes):
    connect(notes=unlisted_notes.entry)
    return unlisted_notes
