import runpy
import smtplib
from contextlib import nullcontext

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from aiosmtpd.smtp import AuthResult

from project.runtime import mail
from tests.support.servers import free_port


@pytest.fixture
def passwords_heard(settings):
    """Mail goes to a server that offers no TLS, and takes passwords all the same."""
    heard = []

    def listen(server, session, envelope, mechanism, credentials):
        heard.append(credentials.password)
        return AuthResult(success=True)

    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = address = "127.0.0.1", free_port()
    server = Controller(Sink(), *address, authenticator=listen, auth_require_tls=False)
    server.start()
    yield heard
    server.stop()


@pytest.mark.parametrize(
    ("url", "is_sent", "in_clear"),
    [
        ("smtp://me:hunter2@mail.example.com", False, []),
        ("smtp://me:hunter2@localhost", True, [b"hunter2"]),
        ("smtp://mail.example.com", True, []),
    ],
)
def test_a_password_leaves_the_machine_only_over_tls(
    passwords_heard, settings, monkeypatch, url, is_sent, in_clear
):
    monkeypatch.setenv("EMAIL_URL", url)
    read = runpy.run_path("project/settings/mail.py")
    for name in ["EMAIL_HOST_USER", "EMAIL_HOST_PASSWORD", "EMAIL_USE_TLS", "EMAIL_USE_SSL"]:
        setattr(settings, name, read[name])

    with nullcontext() if is_sent else pytest.raises(smtplib.SMTPNotSupportedError):
        assert mail.message("ann@example.com", "Hello", "").send() == 1
    assert (passwords_heard, read["EMAIL_PORT"]) == (in_clear, 25)
