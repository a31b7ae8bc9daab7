"""Each of our Redis clients, against a real server that speaks TLS."""

import subprocess
import sys

import pytest

from tests.support.servers import free_port, is_listening, program, wait_for
from tests.support.site import ROOT, Site

pytestmark = pytest.mark.slow

CLIENTS = """
import asyncio, django, redis.asyncio
django.setup()
from django.conf import settings
from project.runtime import broker
from project.runtime.celery import app

for connect in [
    lambda: app.connection_for_write().ensure_connection(max_retries=0),
    lambda: broker.client().ping(),
    lambda: asyncio.run(redis.asyncio.Redis.from_url(settings.REDIS_URL).ping()),
]:
    try:
        connect()
        print("connected")
    except Exception as error:
        print("refused" if "CERTIFICATE_VERIFY_FAILED" in str(error) else repr(error))
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    make = "req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test"
    named = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *make.split(), *named], cwd=folder, check=True)
    serve = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    files = "--tls-cert-file cert --tls-key-file key"
    command = [program("redis-server"), *serve.split(), *files.split()]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: is_listening(port))
            yield {"port": port, "cert": folder / "cert"}
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("url", "outcome"),
    [
        ("rediss://127.0.0.1:{port}/0", "refused"),
        ("rediss://localhost:{port}/0?ssl_ca_certs={cert}", "refused"),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={cert}", "connected"),
    ],
    ids=["unknown issuer", "another name", "trusted"],
)
def test_the_certificate_is_verified(server, tmp_path, url, outcome):
    env = Site(tmp_path, REDIS_URL=url.format(**server)).env
    done = subprocess.run(
        [sys.executable, "-c", CLIENTS], env=env, cwd=ROOT, capture_output=True, text=True
    )
    assert done.stdout.split() == [outcome] * 3, done.stdout + done.stderr
