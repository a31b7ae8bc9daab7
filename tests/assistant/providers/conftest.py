import pytest

from assistant.providers import load
from tests.assistant.providers.hosted import MODELS
from tests.support.model_server import ModelServer


@pytest.fixture(scope="package")
def running_api():
    with ModelServer() as server:
        yield server


@pytest.fixture
def api(running_api, monkeypatch):
    """The loopback server, with every SDK pointed at it."""
    running_api.reset()
    monkeypatch.delenv("SAYSO_CONTEXT_WINDOW", raising=False)
    for name, value in running_api.env.items():
        monkeypatch.setenv(name, value)
    return running_api


@pytest.fixture(scope="package")
def loaded():
    return {}


@pytest.fixture
def connect(api, loaded):
    """`load`, remembered: a new client spends most of its time reading certificates."""

    def connect(name):
        if name not in loaded:
            loaded[name] = load(name)
        return loaded[name]

    return connect


@pytest.fixture(params=MODELS)
def hosted(request, connect):
    return connect(request.param)
