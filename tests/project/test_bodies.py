"""Oversized requests, sent to a real server: Django's test client passes by the limit."""

import json
import socket

import httpx2
import pytest

from tests.support.deployment import sign_in
from tests.support.site import Site

MIB = 2**20
UPLOAD_LIMIT = 3 * MIB


@pytest.fixture(scope="module")
def site(tmp_path_factory, model_server):
    variables = {"SAYSO_MAX_UPLOAD_BYTES": str(UPLOAD_LIMIT), **model_server.env}
    with Site(tmp_path_factory.mktemp("site"), **variables) as running:
        yield running


def first_answer(site, header, body=b""):
    """The status that comes while the request is still unfinished."""
    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as connection:
        head = f"POST /api/v1/conversations HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n"
        connection.sendall(head.encode() + body)
        return int(connection.recv(1000).split()[1])


def test_a_body_declared_too_large_is_refused_before_any_of_it_is_sent(site):
    assert first_answer(site, f"Content-Length: {MIB + 1}") == 413


def test_a_chunked_body_is_refused_as_soon_as_it_passes_the_limit(site):
    chunk = b"%x\r\n%b\r\n" % (MIB // 2 + 1, b"x" * (MIB // 2 + 1))
    assert first_answer(site, "Transfer-Encoding: chunked", chunk * 2) == 413


def test_a_client_that_sends_it_all_is_told_the_limit_and_can_go_on(site):
    client = site.api("customer")
    response = client.post("/conversations", content=b"x" * 5 * MIB)
    assert (response.status_code, response.json()["code"]) == (413, "too_large")
    assert str(MIB) in response.json()["detail"]
    assert client.post("/conversations", json={}).status_code == 201
    assert "Traceback" not in site.log.read_text()


def test_the_longest_message_fits_however_it_is_escaped(site):
    client = site.api("customer")
    path = f"/conversations/{client.post('/conversations', json={}).json()['id']}/messages"
    body = json.dumps({"text": "\N{GRINNING FACE}" * 32_000})
    assert client.post(path, content=body).status_code == 202


@pytest.mark.parametrize(
    ("username", "path", "size", "is_refused"),
    [
        ("admin", "/admin/", 2 * MIB, False),
        ("admin", "/admin/", UPLOAD_LIMIT, True),
        ("admin", "/accounts/logout/", 2 * MIB, True),
        ("customer", "/admin/", 2 * MIB, True),
        (None, "/admin/", 2 * MIB, True),
    ],
)
def test_only_signed_in_staff_may_upload_more_and_only_to_the_admin(
    site, username, path, size, is_refused
):
    with httpx2.Client(base_url=site.url, timeout=60) as browser:
        if username:
            assert sign_in(browser, username).status_code == 302
        form = {"csrfmiddlewaretoken": browser.cookies.get("csrftoken", "")}
        response = browser.post(path, data=form, files={"file": b"x" * size})
    assert response.status_code == (413 if is_refused else 200)
