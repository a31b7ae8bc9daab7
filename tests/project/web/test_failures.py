"""What people and programs are told when no view can answer."""

import resource

import httpx2
import psutil
import pytest
from django.db import OperationalError, connection

from assistant import tasks
from project.accounts.tokens import create_token
from project.core import disk
from tests.support.deployment import sign_in
from tests.support.model_server import say
from tests.support.servers import wait_for
from tests.support.site import Site


@pytest.fixture
def program(client, customer):
    client.raise_request_exception = False
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {create_token(customer, actor=None)}"
    return client


def error_of(response):
    assert response.json().keys() == {"code", "detail"}
    assert int(response.headers["Content-Length"]) == len(response.content)
    return response.status_code, response.json()["code"]


def failing(error):
    def fail(*arguments):
        raise error

    return connection.execute_wrapper(fail)


@pytest.mark.parametrize(
    ("method", "path", "host", "expected"),
    [
        ("GET", "/api/v1/nothing", "localhost", (404, "not_found")),
        ("POST", "/api/v2/conversations", "localhost", (404, "not_found")),
        ("GET", "/api/v1/conversations/not-an-id", "localhost", (404, "not_found")),
        ("DELETE", "/api/v1/conversations", "localhost", (405, "method_not_allowed")),
        ("GET", "/mcp", "localhost", (405, "method_not_allowed")),
        ("GET", "/api/v1/assistants", "wrong.example", (400, "bad_request")),
    ],
)
def test_djangos_own_errors_have_the_apis_body(program, method, path, host, expected):
    response = program.generic(method, path, HTTP_HOST=host)
    assert error_of(response) == expected
    assert ("Allow" in response) == (response.status_code == 405)


@pytest.mark.parametrize(
    ("error", "expected"),
    [(ValueError, (500, "server_error")), (OperationalError, (503, "unavailable"))],
)
def test_a_fault_has_the_apis_body_and_gives_nothing_away(program, error, expected):
    with failing(error("a secret")):
        response = program.get("/api/v1/assistants")
    assert error_of(response) == expected
    assert "secret" not in response.text


def test_a_page_names_an_outage_without_needing_the_database(program, customer):
    program.force_login(customer)
    with failing(OperationalError()):
        response = program.get("/")
    assert response.status_code == 503
    assert "<p>The database is not answering" in response.text


@pytest.mark.parametrize(("path", "status"), [("/healthz", 200), ("/readyz", 200), ("/", 400)])
def test_only_a_probe_may_name_any_host(client, db, path, status):
    assert client.get(path, HTTP_HOST="192.0.2.7:8000").status_code == status


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit another process")
@pytest.mark.slow
def test_a_full_disk_is_named_and_the_site_recovers(tmp_path, model):
    with Site(tmp_path, **model.env) as site, httpx2.Client(base_url=site.url) as browser:
        api, server = site.api("customer"), psutil.Process(site.process.pid)
        path = "/conversations/" + api.post("/conversations", json={}).json()["id"]
        sign_in(browser, "admin")
        form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}

        # No file can grow.
        server.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        ready = browser.get("/readyz")
        assert (ready.status_code, ready.json()["disk"]) == (503, False)
        assert error_of(api.post(f"{path}/messages", json={"text": "One"})) == (507, "disk_full")
        for size in [10, 3 * 2**20]:
            page = browser.post("/helpdesk/import/", data=form, files={"chosen": b"x" * size})
            assert page.status_code == 507
            assert "disk is full" in page.text

        server.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert browser.get("/readyz").json() == {"database": True}
        model.script(say("Hello."))
        api.post(f"{path}/messages", json={"text": "Two"}).raise_for_status()
        wait_for(lambda: api.get(path).json()["state"] == "idle")
        assert [m["text"] for m in api.get(path).json()["messages"]] == ["Two", "Hello."]


def test_work_waits_for_room_without_using_up_its_attempts(chat, monkeypatch):
    started = []
    monkeypatch.setattr(tasks.celery, "run_here", lambda task, pk, **options: started.append(pk))
    chat.send("Hi")
    with monkeypatch.context() as full:
        full.setattr(disk, "is_full", lambda: True)
        tasks.sweep()
    assert started == []
    wait_for(lambda: tasks.sweep() or started)


def test_an_id_that_no_database_can_hold_is_no_server_error(client, admin):
    client.force_login(admin)
    client.raise_request_exception = False
    for answer in [
        client.get(f"/admin/accounts/user/?id__in={10**20}"),
        client.post("/admin/accounts/user/add/", {"groups": 10**20}),
    ]:
        assert answer.status_code == (400 if connection.vendor == "sqlite" else 200)
