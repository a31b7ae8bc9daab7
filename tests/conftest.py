import os
from contextlib import nullcontext
from unittest import mock

import pytest
from django.core.cache import cache
from django.db import connection
from django.test import TransactionTestCase
from hypothesis import settings as hypothesis_settings
from servestatic.middleware import ServeStaticMiddleware

from assistant.profiles import language_models
from assistant.tools import timeouts
from project.accounts.tokens import create_token
from project.core.changes import change
from project.operations import sample
from project.operations.startup import calm_the_collector
from tests.support import tools
from tests.support.database import empty_database
from tests.support.driving import Chat, approve, reject
from tests.support.model_server import ModelServer, call, say
from tests.support.servers import MailServer, Postgres
from tests.support.site import PASSWORD
from tests.support.small_model import download

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
calm_the_collector()


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    is_postgres, port = connection.vendor == "postgresql", connection.settings_dict["PORT"]
    # Autovacuum would change a test's plans and counts at moments of its own choosing.
    with Postgres(port, autovacuum=False) if is_postgres else nullcontext():
        yield


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """So that a process's first test finds what every later one does."""
    with django_db_blocker.unblock():
        empty_database()


@pytest.fixture(scope="session", autouse=True)
def quick_flush():
    with mock.patch.multiple(
        TransactionTestCase,
        _fixture_teardown=lambda case: empty_database(),
        _should_reload_connections=lambda case: False,
    ):
        yield


@pytest.fixture(scope="session", autouse=True)
def static_files_listed_once():
    """Each test client loads the middleware anew, which would list every static file again."""
    find, found = ServeStaticMiddleware.add_files_from_finders, {}

    def remember(middleware):
        if not found:
            find(middleware)
            found.update(middleware.files)
        middleware.files = found

    with mock.patch.object(ServeStaticMiddleware, "add_files_from_finders", remember):
        yield


def pytest_collection_finish():
    """By now the test modules have imported the SDKs."""
    calm_the_collector()


@pytest.fixture(scope="module")
def small_model():
    """Its folder. Tests share the cores, and a model this small gains little from more."""
    with mock.patch.dict(os.environ, CANDLE_NUM_THREADS="1", RAYON_NUM_THREADS="1"):
        yield download()


@pytest.fixture(scope="session")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server, monkeypatch):
    """The loopback model. Any request that a real API would refuse fails the test."""
    model_server.reset()
    for name, value in model_server.env.items():
        monkeypatch.setenv(name, value)
    yield model_server
    refusals = model_server.refusals
    model_server.reset()
    assert refusals == []


@pytest.fixture(
    params=["anthropic:claude-sonnet-5-6", "openai:gpt-6-sol", "openai-chat:test-model"]
)
def each_provider(request, settings):
    settings.SAYSO_MODEL = request.param


@pytest.fixture
def small_window(model, settings, monkeypatch):
    provider = language_models.provider(settings.SAYSO_MODEL)
    monkeypatch.setattr(provider, "context_window", 8192)
    monkeypatch.setattr(provider, "max_output_tokens", 512)


@pytest.fixture
def smtp(settings):
    """A real mail server, which Django is set to use."""
    with MailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        settings.SAYSO_SENDS_MAIL = True
        yield server


@pytest.fixture
def world():
    tools.world.reset()
    timeouts._tools.clear()
    return tools.world


@pytest.fixture
def people(transactional_db, world):
    """The sample accounts by username. Commits are real, since tools run in threads."""
    cache.clear()
    with change():
        return sample.add_accounts(PASSWORD)


def _person(username):
    return pytest.fixture(name=username)(lambda people: people[username])


customer = _person("customer")
customer2 = _person("customer2")
supervisor = _person("supervisor")
supervisor2 = _person("supervisor2")
auditor = _person("auditor")
admin = _person("admin")


@pytest.fixture
def chat(customer, model):
    return Chat(customer, model)


@pytest.fixture
def api(client):
    """`api(user, "post", "/conversations", {})` calls the API with a token of that user's."""

    def send(user, method, path, body=None, **headers):
        headers["Authorization"] = f"Bearer {create_token(user, actor=None)}"
        options = {} if body is None else {"data": body, "content_type": "application/json"}
        return getattr(client, method)(f"/api/v1{path}", headers=headers, **options)

    return send


@pytest.fixture(autouse=True)
def own_data_folder(settings, tmp_path):
    """Each test has a new record, so it needs its own key and copies of checkpoints."""
    settings.SAYSO_DATA_DIR = tmp_path


@pytest.fixture(autouse=True)
def no_certificate_bundle(request, monkeypatch):
    """Each new HTTP client would read it, for 20 ms. Only slow tests download anything."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)


@pytest.fixture
def history(chat, model, supervisor, supervisor2):
    """A read, a write that was edited and approved, a rejected one and one that waits."""
    chat.ask("Look it up.", call("look_up", key="ORD-1042"), say("Found it."))
    read = chat.calls[-1]
    sent = chat.propose(call("post_letter", to="josé@example.com", text="See you on Monday"))
    model.script(say("Posted."))
    edited = {"to": "josé@example.com", "text": "See you on Friday"}
    approve(sent, supervisor, reason="Checked the calendar", arguments=edited)
    rejected = chat.propose(call("post_letter", to="mallory@example.net"))
    model.script(say("That was refused."))
    reject(rejected, supervisor2, "Not one of our customers")
    waiting = chat.propose(call("charge", amount="12.50"))
    return {"read": read, "sent": sent, "rejected": rejected, "waiting": waiting}
