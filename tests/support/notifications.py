"""The three channels, each with something at its far end."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.utils import timezone

from project.core.environment import webhook_key
from project.notifications import channels
from project.runtime import outbox
from project.runtime.models import Message

SITE = "https://help.example.com"
SECRET = "whsec_" + base64.b64encode(b"k" * 32).decode()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.posts.append((body, dict(self.headers)))
        self.send_response(self.server.answer())
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver(settings):
    settings.SAYSO_PUBLIC_URL = SITE
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.answer = [], lambda: 204
        server.url = f"http://127.0.0.1:{server.server_port}/secret-path"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def webhook(receiver, settings, monkeypatch):
    monkeypatch.setenv("SAYSO_WEBHOOK_SECRET", SECRET)
    settings.SAYSO_WEBHOOK_URL = receiver.url
    settings.SAYSO_WEBHOOK_KEY = webhook_key("SAYSO_WEBHOOK_SECRET")
    return receiver


@pytest.fixture
def slack(receiver, settings):
    settings.SAYSO_SLACK_URL = receiver.url
    return receiver


@pytest.fixture
def mail(smtp, settings):
    settings.SAYSO_PUBLIC_URL = SITE
    return smtp


def deliver():
    """Let every wait run out, and send."""
    Message.objects.exclude(due_at=None).update(due_at=timezone.now())
    for channel in channels.ALL:
        outbox.deliver(channel)


def subjects(mail):
    """What has arrived since the last look, by username."""
    deliver()
    arrived = {
        m["To"].partition("@")[0]: m["Subject"].removeprefix("[Sayso] ") for m in mail.messages
    }
    assert len(arrived) == len(mail.messages)
    mail.messages.clear()
    return arrived
