"""Checkpoints are made each minute that has events, and copied outside the database."""

import json
import stat
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.management import CommandError
from django.db import connection, transaction
from django.utils import timezone

from project.audit import checkpoints, keys, offsite
from project.audit.models import Checkpoint, Event, Link
from project.audit.record import record
from project.runtime import outbox
from project.runtime.models import Message
from tests.project.audit.tampering import audit, failure
from tests.support.driving import together


@pytest.fixture
def webhook(settings):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 204
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        settings.SAYSO_CHECKPOINT_WEBHOOK = f"http://127.0.0.1:{server.server_port}/secret-path"
        yield server
        server.shutdown()


def deliver():
    Message.objects.update(due_at=timezone.now())
    for kind in offsite.KINDS:
        outbox.deliver(kind)


def test_one_is_made_in_each_minute_that_has_events(customer, monkeypatch):
    start = timezone.now()

    def count_at(seconds):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(seconds=seconds))
        checkpoints.make_if_due()
        return Checkpoint.objects.count()

    assert count_at(0) == 1
    record("user.signed_in", actor=customer)
    assert [count_at(seconds) for seconds in [15, 45, 120, 600]] == [1, 2, 2, 2]


def test_copies_go_to_the_data_folder_the_mail_and_the_webhook(people, settings, smtp, webhook):
    settings.SAYSO_CHECKPOINT_EMAIL = "auditor@example.com"

    checkpoints.make_if_due()
    deliver()

    made = checkpoints.latest().as_json()
    [mail] = smtp.sent_to("auditor@example.com")
    assert json.loads(checkpoints.copies_path().read_text()) == made
    assert json.loads(mail.get_content()) == made
    assert webhook.received == [made]


def test_the_mailbox_gets_the_newest_once_an_hour_and_the_webhook_each_one(
    customer, settings, smtp, webhook, monkeypatch
):
    settings.SAYSO_CHECKPOINT_EMAIL = "auditor@example.com"
    start, made = timezone.now(), []

    for minutes in [0, 1, 59, 61, 62]:
        monkeypatch.setattr(timezone, "now", lambda m=minutes: start + timedelta(minutes=m))
        record("user.signed_in", actor=customer)
        checkpoints.make_if_due()
        made.append(checkpoints.latest().as_json())
        for kind in offsite.KINDS:
            outbox.deliver(kind)

    assert webhook.received == made
    assert [json.loads(m.get_content()) for m in smtp.sent_to("auditor@example.com")] == [made[3]]
    assert Message.objects.get().details == made[4]


def test_a_copy_from_before_the_clock_was_set_back_holds_up_no_other(customer, webhook):
    offsite.queue(checkpoints.make())
    Message.objects.update(due_at=timezone.now() + timedelta(days=365))
    record("user.signed_in", actor=customer)

    offsite.queue(latest := checkpoints.make())
    for kind in offsite.KINDS:
        outbox.deliver(kind)

    assert webhook.received == [latest.as_json()]


def test_a_copy_that_fails_is_reported_and_can_be_sent_again(people, webhook, caplog):
    webhook.status = 500
    with pytest.raises(CommandError, match="a copy did not arrive"):
        audit("checkpoint")
    assert "secret-path" not in caplog.text

    webhook.status = 204
    assert json.loads(audit("checkpoint")) == webhook.received[0] == webhook.received[1]


def test_a_copy_that_fails_is_tried_again_and_the_latest_stands_for_all(customer, webhook):
    webhook.status = 500
    offsite.queue(checkpoints.make())
    deliver()
    record("user.signed_in", actor=customer)
    offsite.queue(latest := checkpoints.make())

    webhook.status = 204
    deliver()

    assert (webhook.received[1:], Message.objects.count()) == ([latest.as_json()], 0)


def test_the_key_is_kept_in_a_private_file(people, tmp_path):
    assert json.loads(audit("checkpoint"))["key"] == audit("key").strip()
    assert stat.S_IMODE((tmp_path / "audit-key").stat().st_mode) == 0o600


def test_a_machine_with_another_key_signs_nothing_until_the_old_one_is_listed(customer, settings):
    checkpoints.make()
    old = keys.public_key()
    settings.SAYSO_AUDIT_KEY = "a new key that every machine shares"
    record("user.signed_in", actor=customer)

    checkpoints.make_if_due()
    with pytest.raises(CommandError, match=old):
        audit("checkpoint")
    assert Checkpoint.objects.count() == 1
    assert "not signed by a trusted key" in failure()

    settings.SAYSO_AUDIT_OLD_KEYS = [old]
    audit("checkpoint")
    assert "newer than the last checkpoint: 0." in audit("verify")


def test_an_event_that_commits_late_is_sealed_by_the_next_checkpoint(customer):
    written, signed = threading.Event(), threading.Event()

    def slow_writer():
        with transaction.atomic():
            event = record("user.signed_in", actor=customer)
            written.set()
            # SQLite has one writer at a time, so there nothing can overtake it.
            assert connection.vendor == "sqlite" or signed.wait(30)
        return event

    def overtake():
        written.wait(30)
        record("user.signed_out", actor=customer)
        checkpoints.make()
        signed.set()

    late, _ = together(slow_writer, overtake)
    checkpoints.make()

    assert Link.objects.count() == Event.objects.count()
    assert (Link.objects.last().event == late) == (connection.vendor == "postgresql")
    assert "newer than the last checkpoint: 0." in audit("verify")


def test_the_checkpoint_that_an_export_makes_is_sent_too(people, webhook):
    audit("export")
    deliver()

    assert webhook.received == [checkpoints.latest().as_json()]


def test_a_copy_that_cannot_be_kept_is_still_sent(people, webhook):
    checkpoints.copies_path().mkdir()

    checkpoints.make_if_due()
    deliver()

    assert webhook.received == [checkpoints.latest().as_json()]


def test_a_copy_cut_short_by_a_full_disk_does_not_stop_verification(customer, tmp_path):
    checkpoints.make()
    own = checkpoints.copies_path()
    own.write_text(own.read_text()[:40])
    for _ in range(2):
        record("user.signed_in", actor=customer)
        checkpoints.make()

    assert f"Warning: {own}, line 1: This line is damaged" in audit("verify")
    assert "line 1: This line is damaged" in failure("--checkpoints", own)
