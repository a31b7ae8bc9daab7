import json
import shutil
from pathlib import Path

import pytest

from assistant.remote import listing, review
from assistant.remote.models import Server, ServerTool
from tests.support.api_server import ApiServer

TOKEN = "a/token-for-the-shop"


@pytest.fixture
def server():
    with ApiServer() as server:
        yield server


@pytest.fixture
def configure(settings, tmp_path, monkeypatch, server):
    """Write a configuration with one API, as a restart would find it."""
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    shutil.copy(Path(__file__).with_name("shop.yaml"), tmp_path)
    settings.SAYSO_TOOL_SOURCES = [*settings.SAYSO_TOOL_SOURCES, "assistant.openapi.source.Apis"]
    shop = {
        "spec": "shop.yaml",
        "url": f"{server.url}/api/",
        "headers": {"Authorization": "Bearer ${SHOP_TOKEN}"},
        "operations": ["getOrder", "changeOrder"],
    }

    def configure(**keys):
        settings.SAYSO_OPENAPI_CONFIG = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        settings.SAYSO_OPENAPI_CONFIG.write_text(json.dumps({"apis": {"shop": shop | keys}}))

    return configure


@pytest.fixture
def mark(admin):
    def mark(operation, use, **options):
        tool = ServerTool.objects.get(remote_name=operation)
        review.set_use(tool, use, digest=tool.digest, actor=admin, **options)

    return mark


@pytest.fixture
def connect(configure, mark):
    """List the shop's tools, with `change` as its write's options, and open them to customers."""

    def connect(change=None, **keys):
        configure(operations=["getOrder", {"id": "changeOrder", **(change or {})}], **keys)
        listing.refresh(["shop"])
        Server.objects.update(is_for_everyone=True)
        mark("getOrder", "read", is_for_customers=True)
        mark("changeOrder", "write", is_for_customers=True)

    return connect
