"""Erasure and retention work for what they remove, and not for what stays."""

import pytest
from django.db import connection, transaction

from assistant.helpdesk import erasure as helpdesk_erasure
from assistant.helpdesk.models import Ticket
from assistant.models import Conversation
from assistant.privacy import retention
from project.accounts.models import User
from project.audit import checkpoints, erasing
from project.audit.models import Event, Payload
from project.audit.record import record
from tests.support.copies import add_expired, add_people, add_waiting, copy
from tests.support.driving import request_for
from tests.support.model_server import call
from tests.support.past import Past
from tests.support.work import work


@pytest.fixture
def waiting(chat, customer):
    request = request_for(chat.propose(call("post_letter", to="Ann")))
    add_people(customer, 5)
    return request


def test_each_batch_of_retention_reads_nothing_that_stays(waiting, settings, monkeypatch):
    settings.SAYSO_RETENTION_DAYS = 30
    monkeypatch.setattr(retention, "BATCH", 2)
    # On PostgreSQL `work` counts in a transaction, which a durable one cannot be inside.
    monkeypatch.setattr(retention, "_delete", transaction.atomic(retention._delete.__wrapped__))

    def work_for_five_batches(staying):
        add_waiting(waiting, staying, people=5)
        with_none_due, before = work(retention.apply), Conversation.objects.count()
        add_expired(waiting, range(9000, 9010), days_ago=40, people=5)
        with_some_due = work(retention.apply)
        assert Conversation.objects.count() == before
        return with_some_due - with_none_due

    assert work_for_five_batches(range(200)) * 1.5 + 50 > work_for_five_batches(range(200, 2000))


def test_deleting_a_person_and_their_tickets_reads_nobody_elses_rows(waiting):
    past = Past(waiting.call.conversation, people=5)

    def work_among(numbers):
        add_waiting(waiting, numbers, people=5)
        past.add(numbers)
        person = User.objects.create(username="leaving")
        Ticket.objects.create(requester=person, subject="Late")
        checkpoints.catch_up()

        def erase():
            helpdesk_erasure.erase_person(person)
            person.delete()

        return work(erase, "^(approvals|helpdesk|assistant)_")

    assert work_among(range(200)) * 1.2 + 10 > work_among(range(200, 2000))


def test_erasing_a_person_reads_nobody_elses_events(customer):
    other = record("message.sent", actor=customer)

    def work_among(numbers):
        last = Event.objects.latest("pk").pk
        copy(other, numbers)
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO audit_payload (event_id, subject_id, salt, text)"
                " SELECT id, actor_id, 'salt', '{}' FROM audit_event WHERE id > %s",
                [last],
            )
        person = User.objects.create(username=f"leaving{numbers.start}")
        about = record("user.changed", actor=None, subject=person)
        checkpoints.catch_up()
        done = work(lambda: erasing.erase_person(person.pk, [person.username]))
        assert Payload.objects.get(event=about).erased_by
        return done

    assert work_among(range(200)) * 1.2 + 10 > work_among(range(200, 2000))
