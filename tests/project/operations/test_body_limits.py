"""Oversized requests, sent to a real server: Django's test client passes by the limit."""

import json
import socket

import httpx2
import pytest

from assistant.helpdesk.importing.columns import MAX_ITEMS
from tests.support.deployment import sign_in
from tests.support.site import Site

pytestmark = pytest.mark.slow

MIB = 2**20
UPLOAD_LIMIT = 3 * MIB


@pytest.fixture(scope="module")
def site(tmp_path_factory, model_server):
    variables = {"SAYSO_MAX_UPLOAD_BYTES": str(UPLOAD_LIMIT), **model_server.env}
    variables["SAYSO_WIDGET_ORIGINS"] = "https://shop.example"
    with Site(tmp_path_factory.mktemp("site"), **variables) as running:
        yield running


def first_answer(site, header, body=b"", path="/api/v1/conversations"):
    """The status that comes while the request is still unfinished."""
    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n"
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


@pytest.mark.parametrize(
    ("path", "header", "status"),
    [
        ("/api/v1/tickets/TCK-1/attachments", "Authorization: Bearer unknown", 401),
        ("/attachments/", "Sayso-Widget: lapsed", 401),
        ("/attachments/", f"Cookie: csrftoken={'a' * 32}\r\nX-CSRFToken: {'a' * 32}", 302),
    ],
)
def test_whoever_sends_a_file_is_told_to_sign_in_before_it_comes(site, path, header, status):
    form = f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {15 * MIB}"
    assert first_answer(site, f"{header}\r\n{form}", path=path) == status


@pytest.mark.parametrize(("size", "status"), [(15 * MIB, 422), (16 * MIB, 413)])
def test_a_body_has_room_for_the_largest_file(site, size, status):
    client = site.api("customer")
    chat = f"/conversations/{client.post('/conversations', json={}).json()['id']}"
    for path in [chat, "/tickets/TCK-1001"]:
        response = client.post(f"{path}/attachments", files={"file": ("a.png", bytes(size))})
        assert response.status_code == status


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
        ("admin", "/helpdesk/import/", 2 * MIB, False),
        ("admin", "/helpdesk/import/", UPLOAD_LIMIT, True),
        ("supervisor", "/helpdesk/import/", 2 * MIB, True),
        (None, "/helpdesk/import/", 2 * MIB, True),
        ("customer", "/admin/", 2 * MIB, True),
        (None, "/admin/", 2 * MIB, True),
    ],
)
def test_more_may_be_sent_only_to_the_admin_or_the_import_by_those_who_may_use_it(
    site, username, path, size, is_refused
):
    with httpx2.Client(base_url=site.url, timeout=60) as browser:
        if username:
            assert sign_in(browser, username).status_code == 302
        form = {"csrfmiddlewaretoken": browser.cookies.get("csrftoken", "")}
        files = {"chosen": ("orders.csv", b"x" * size)}
        response = browser.post(path, data=form, files=files, follow_redirects=True)
    assert response.status_code == (413 if is_refused else 200)
    assert ("<p>That is too large" in response.text) == is_refused


@pytest.mark.parametrize(("count", "status"), [(100, 302), (101, 413)])
def test_an_upload_may_have_as_many_files_as_the_page_says(site, count, status):
    with httpx2.Client(base_url=site.url, timeout=60) as browser:
        sign_in(browser, "admin")
        form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        files = [("chosen", (f"{n}.md", b"# Title")) for n in range(count)]
        response = browser.post("/helpdesk/import/", data=form, files=files)
    assert response.status_code == status
    assert ("100 files" in response.text) == (status == 413)


def test_the_largest_order_fits_however_it_is_escaped(site):
    order = {"customer_id": "C-1", "status": "paid", "placed_on": "2025-01-02", "total": 1}
    order["items"] = [{"item": "\N{GRINNING FACE}" * 200}] * MAX_ITEMS
    response = site.api("admin").put("/orders/BIG-1", content=json.dumps(order))
    assert response.json() == {"order_id": "BIG-1", "result": "added"}
