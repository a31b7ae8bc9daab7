"""Sayso behind a real nginx with TLS, set up by the sample configuration."""

import os
import ssl
import subprocess
import threading

import httpx2
import pytest

from assistant.helpdesk.importing.batch import MAX_BYTES
from tests.support.deployment import ask, events, sign_in
from tests.support.model_server import say
from tests.support.servers import free_port, is_listening, program, wait_for
from tests.support.site import ROOT, Site

pytestmark = pytest.mark.slow

TEMPORARY = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, model_server):
    nginx, openssl = program("nginx", "/usr/sbin"), program("openssl")
    folder, port = tmp_path_factory.mktemp("proxy"), free_port()
    certificate = "req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem"
    subject = "-subj /CN=sayso -addext subjectAltName=IP:127.0.0.1"
    command = [openssl, *certificate.split(), *subject.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)

    with Site(folder, SAYSO_PUBLIC_URL=f"https://127.0.0.1:{port}", **model_server.env) as site:
        sample = (ROOT / "deploy" / "nginx.conf").read_text()
        for theirs, ours in {
            "127.0.0.1:8000": f"127.0.0.1:{site.port}",
            "listen 80": f"listen 127.0.0.1:{free_port()}",
            "listen 443": f"listen 127.0.0.1:{port}",
            "/etc/ssl/sayso": str(folder),
        }.items():
            assert theirs in sample
            sample = sample.replace(theirs, ours)
        paths = "".join(f"{name}_temp_path {folder}/{name};" for name in TEMPORARY)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}}"
            f"http {{ access_log off; {paths}\n{sample} }}"
        )
        command = [nginx, "-p", folder, "-c", folder / "nginx.conf", "-e", os.devnull]
        with subprocess.Popen(command) as process:
            try:
                wait_for(lambda: is_listening(port))
                yield site
            finally:
                process.kill()


def browser(site, address="127.0.0.1"):
    url = site.env["SAYSO_PUBLIC_URL"]
    trust = ssl.create_default_context(cafile=site.folder / "fullchain.pem")
    transport = httpx2.HTTPTransport(verify=trust, local_address=address)
    return httpx2.Client(base_url=url, transport=transport, headers={"Origin": url}, timeout=60)


def test_the_deployment_check_is_clean(site):
    assert "no issues" in site.manage("check", "--deploy", "--fail-level", "WARNING").stdout


def test_cookies_and_browsers_are_held_to_https(site):
    with browser(site) as client:
        response = sign_in(client, "customer")
        assert response.status_code == 302
        assert "max-age=31536000" in response.headers["Strict-Transport-Security"]
        assert {cookie.name for cookie in client.cookies.jar if cookie.secure} >= {"sessionid"}


def test_plain_http_is_redirected_except_for_probes(site):
    assert httpx2.get(f"{site.url}/accounts/login/").headers["Location"].startswith("https://")
    assert httpx2.get(f"{site.url}/readyz").status_code == 200


def test_a_reply_streams_through_before_the_model_has_finished(site, model):
    rest = threading.Event()
    model.script(say("First words, then the rest.").held(rest).delayed(0.2))
    token = site.manage("token", "customer").stdout.strip()
    with browser(site) as page, browser(site) as api:
        api.base_url, api.headers["Authorization"] = f"{api.base_url}/api/v1", f"Bearer {token}"
        sign_in(page, "customer")
        with page.stream("GET", "/live/") as response:
            stream = events(response)
            assert next(stream) == ("refresh", {})
            ask(api, "Hi")
            draft = next(data["html"] for name, data in stream if name == "draft")
    assert "First" in draft
    assert "rest" not in draft
    rest.set()


def test_failed_sign_ins_count_against_the_clients_own_address(site):
    def is_turned_away(client, attempt):
        made_up = {"X-Forwarded-For": f"192.0.2.{attempt}"}
        response = sign_in(client, f"nobody{attempt}", **made_up)
        return response.status_code == 429 or "Too many" in response.text

    with browser(site, "127.0.0.2") as guesser, browser(site, "127.0.0.3") as neighbour:
        assert any(is_turned_away(guesser, attempt) for attempt in range(40))
        assert sign_in(neighbour, "customer2").status_code == 302


def test_an_import_of_the_stated_size_gets_through(site):
    with browser(site) as client:
        sign_in(client, "admin")
        form = {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
        files = {"chosen": ("large.md", b"x" * MAX_BYTES)}
        assert client.post("/helpdesk/import/", data=form, files=files).status_code == 302


def test_the_apis_errors_are_json_even_with_sayso_stopped(site):
    with browser(site) as client:
        response = client.post("/api/v1/conversations", content=b"x" * 5 * 2**20)
        assert (response.status_code, response.json()["code"]) == (413, "too_large")
        site.kill()
        response = client.post("/api/v1/conversations", json={})
        assert (response.status_code, response.json()["code"]) == (503, "unavailable")
