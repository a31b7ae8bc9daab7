"""A failure of our own database is never blamed on a tool, and no tool can bring it down."""

import threading

import pytest
from django.db import InterfaceError, InternalError, OperationalError, connection, connections

from assistant import tasks
from assistant.calls import states
from assistant.loop.draft import Draft
from project.accounts.models import Tenant
from project.runtime import leases
from tests.support import tools
from tests.support.driving import approve, hurry, settle, state, vote
from tests.support.model_server import call
from tests.support.servers import wait_for


@pytest.fixture(params=[OperationalError, InterfaceError, InternalError])
def fail_once(request):
    errors = [request.param]

    def fail():
        if errors:
            raise errors.pop()

    yield fail
    assert not errors


def test_a_write_that_the_database_drops_halfway_is_done_once_it_is_back(
    chat, supervisor, world, fail_once
):
    world.after = fail_once
    approve(chat.propose(call("add_company", name="Patient")), supervisor)
    for _ in range(2):
        hurry()
        settle()
    assert [made.state for made in chat.calls] == ["succeeded"]
    assert Tenant.objects.filter(name="Patient").count() == 1


def test_the_outcome_of_an_outside_write_is_stored_once_it_is_back(
    chat, supervisor, world, fail_once, monkeypatch
):
    def lock(call, real=states.lock):
        if world.letters:
            fail_once()
        return real(call)

    monkeypatch.setattr(states, "lock", lock)
    letter = chat.propose(call("post_letter", to="ann@example.com"))
    approve(letter, supervisor)
    assert (letter.state, len(world.letters)) == ("succeeded", 1)


def test_a_read_is_tried_again(chat, world, fail_once):
    world.before = fail_once
    assert chat.propose(call("look_up", key="a")).result == {"value": "value of a"}


def test_a_write_whose_facts_could_not_be_read_at_first_still_reaches_the_queue(
    chat, fail_once, monkeypatch
):
    def balance(real=tools.Balance, **fields):
        fail_once()
        return real(**fields)

    monkeypatch.setattr(tools, "Balance", balance)
    assert chat.propose(call("add_company", name="Patient")).state == "awaiting_approval"


def test_a_read_that_keeps_failing_ends_after_three_tries(chat, world):
    tries = []

    def fail():
        tries.append(1)
        raise OperationalError

    world.before = fail
    assert chat.propose(call("look_up", key="a")).error["code"] == "tool_error"
    assert len(tries) == 3


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.mark.parametrize("is_in_a_query", [False, True])
def test_a_write_that_hangs_in_its_transaction_gives_the_database_back(
    chat, supervisor, world, settings, is_in_a_query
):
    company = chat.propose(call("add_company", name="Patient"))
    is_hung, thaw, has_ended = threading.Event(), threading.Event(), threading.Event()

    def hang():
        world.after = lambda: None
        is_hung.set()
        try:
            if is_in_a_query and connection.vendor == "sqlite":
                connection.cursor().execute(ENDLESS)
            thaw.wait()
            Tenant.objects.create(name="Too late")
        finally:
            has_ended.set()

    world.after = hang
    vote(company, supervisor)
    usual, settings.SAYSO_TOOL_SECONDS = settings.SAYSO_TOOL_SECONDS, 1.5
    tasks.execute(company.pk)
    settings.SAYSO_TOOL_SECONDS = usual
    settle()
    thaw.set()

    assert is_hung.is_set()
    assert has_ended.wait(30)
    assert (state(company), company.retries) == ("succeeded", 1)
    assert Tenant.objects.filter(name__in=["Patient", "Too late"]).count() == 1


def test_a_step_holds_no_connection_while_it_waits_for_its_draft(chat, monkeypatch):
    # Or a crowd of steps would hold the whole pool, each waiting for a thread that needs one.
    steps_own, is_waiting, was_freed = connections["default"], threading.Event(), []

    def update_once_a_connection_is_free(row, *values, **fields):
        is_waiting.set()
        was_freed.append(wait_for(lambda: steps_own.connection is None))

    monkeypatch.setattr(leases, "update", update_once_a_connection_is_free)
    steps_own.ensure_connection()
    with Draft(chat.conversation) as draft:
        draft.text = "Hello"
        assert is_waiting.wait(30)
    assert was_freed == [True]
