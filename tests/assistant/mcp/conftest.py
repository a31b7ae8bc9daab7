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


@pytest.fixture
def notes(connect, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", TOKEN)
    with NotesServer() as server:
        connect(notes={"url": server.url, "headers": {"Authorization": "Bearer ${NOTES_TOKEN}"}})
        yield server
