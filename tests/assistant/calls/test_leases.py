"""One worker at a time: repeated deliveries, and workers that wake too late."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections, transaction

from assistant import tasks
from assistant.calls import execution, states
from assistant.loop import transcript
from assistant.models import ToolCall
from project.accounts.models import Tenant
from tests.support.driving import hurry, settle, state, together, vote
from tests.support.model_server import call
from tests.support.servers import wait_for

LETTER = call("post_letter", to="ann@example.com")
COMPANY = call("add_company", name="Acme")


def companies():
    return Tenant.objects.filter(name="Acme").count()


def test_a_task_delivered_many_times_at_once_has_one_effect(chat, world, supervisor):
    letter = chat.propose(LETTER)
    vote(letter, supervisor)

    assert together(*[lambda: tasks.execute(letter.pk)] * 6) == [None] * 6
    tasks.execute(letter.pk)

    assert (state(letter), len(world.letters)) == ("succeeded", 1)


@pytest.mark.parametrize("write", [LETTER, COMPANY])
def test_a_worker_that_lost_its_lease_cannot_begin(chat, world, supervisor, monkeypatch, write):
    pending = chat.propose(write)
    vote(pending, supervisor)
    start = execution._start

    def freeze_while_another_takes_over(*arguments):
        monkeypatch.setattr(execution, "_start", start)
        hurry()
        tasks.execute(pending.pk)
        return start(*arguments)

    monkeypatch.setattr(execution, "_start", freeze_while_another_takes_over)
    tasks.execute(pending.pk)

    assert (state(pending), companies() + len(world.letters)) == ("succeeded", 1)


def test_a_database_write_whose_lease_was_lost_rolls_back(chat, supervisor, monkeypatch):
    company = chat.propose(COMPANY)
    vote(company, supervisor)
    effect = execution._effect_in_database

    def freeze_while_another_takes_over(*arguments):
        monkeypatch.setattr(execution, "_effect_in_database", effect)
        hurry()
        settle()
        effect(*arguments)

    monkeypatch.setattr(execution, "_effect_in_database", freeze_while_another_takes_over)
    tasks.execute(company.pk)

    assert (state(company), companies()) == ("succeeded", 1)


def test_a_slow_tool_keeps_its_lease(chat, world, supervisor, settings):
    letter = chat.propose(LETTER)
    vote(letter, supervisor)
    settings.SAYSO_LEASE_SECONDS = 0.3

    def outlast_the_first_lease():
        first = ToolCall.objects.get(pk=letter.pk).due_at
        wait_for(lambda: ToolCall.objects.get(pk=letter.pk).due_at > first, seconds=10)

    world.before = outlast_the_first_lease
    tasks.execute(letter.pk)

    assert state(letter) == "succeeded"


@pytest.mark.row_locks
def test_a_call_is_locked_after_its_conversation_and_comes_with_what_was_written_meanwhile(chat):
    letter = chat.propose(LETTER)

    def lock():
        try:
            with transaction.atomic():
                return states.lock(letter)
        finally:
            connections.close_all()

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    with ThreadPoolExecutor() as pool, transaction.atomic():
        conversation = transcript.lock(chat.conversation)
        second = pool.submit(lock)
        wait_for(is_waiting)
        ToolCall.objects.select_for_update(nowait=True).get(pk=letter.pk)
        ToolCall.objects.update(retries=2)
        conversation.length = 40
        transcript.save(conversation)

    assert (second.result().retries, second.result().conversation.length) == (2, 40)
