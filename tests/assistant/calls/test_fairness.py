"""One person, or one tool that hangs, cannot take what everybody else needs."""

import threading
from concurrent.futures import Future
from contextlib import ExitStack
from unittest.mock import patch

import pytest
from django.db import connection

from assistant import tasks
from assistant.models import Assistant, ToolCall
from assistant.tools import executor, timeouts
from assistant.tools.tool import UnfinishedError
from project.runtime import celery, pools
from tests.support.driving import Chat, approve, hurry, recorded, settle, state, vote
from tests.support.model_server import call, say
from tests.support.servers import wait_for


@pytest.fixture
def hang(world):
    """Makes the tools hang. Gives the list of attempts that have reached one."""
    release, reached = threading.Event(), []
    world.before = lambda: (reached.append(1), release.wait())
    yield release, reached
    release.set()


def sweep_until(condition):
    wait_for(lambda: condition() or tasks.sweep())


def lookups(count):
    return sum((call("look_up", key=str(n)) for n in range(1, count)), call("look_up", key="0"))


def test_lookups_that_hang_take_a_share_of_their_own_pool_and_no_more(
    chat, model, world, hang, customer2, supervisor, monkeypatch, settings
):
    settings.SAYSO_ACTION_THREADS = 4
    monkeypatch.setattr(pools, "pool", pools.cache(pools.pool.__wrapped__))
    release, reached = hang
    other = Chat(customer2, model)
    letter = other.propose(call("post_letter", to="Ann"))
    with monkeypatch.context() as patch:
        patch.setattr(celery, "send", lambda task, row, queue: None)
        model.script(lookups(8))
        chat.send("All of them.")
        celery.run_here(tasks.advance, chat.conversation.pk, queue=pools.MODEL)
        # One runs in the conversation's own worker, and two in their half of the reads' pool.
        sweep_until(lambda: len(reached) == 3)

        world.before = lambda: None
        vote(letter, supervisor)
        sweep_until(lambda: state(letter) == "succeeded")

    for queue in pools.QUEUES:
        pools.pool(queue).close()
    wait_for(lambda: ToolCall.objects.filter(state="proposed", lease=None, attempts=0).count() == 5)
    assert [read.state for read in chat.calls].count("running") == 3
    release.set()
    assert all(pools.pool(queue).wait_until_idle(30) for queue in pools.QUEUES)
    settle()
    assert {read.state for read in chat.calls} == {"succeeded"}


def test_a_tool_takes_three_quarters_of_a_pool_whoever_asks():
    pool = pools.Pool("test", 4)
    with ExitStack() as held:
        assert [held.enter_context(pool.share(n, "slow")) for n in range(1, 5)] == [1, 1, 1, 0]
        assert pool.has_room(4, "quick")
        assert not pool.has_room(1, "quick")
    assert pool.has_room(1, "slow")


def test_a_tool_that_keeps_timing_out_fails_fast_and_then_recovers(chat, customer2, hang, settings):
    settings.SAYSO_TOOL_SECONDS = 0.05
    release, reached = hang
    chat.ask("All of them.", lookups(8), say("Sorry."))

    assert [read.error["code"] for read in chat.calls] == ["timeout"] * 5 + ["not_tried"] * 3
    assert wait_for(lambda: len(reached) == 5)
    assert Chat(customer2, chat.model).propose(lookups(1)).error["code"] == "timeout"

    release.set()
    settings.SAYSO_TOOL_SECONDS, timeouts._tools["look_up"].rests_until = 30, 0
    chat.ask("Again.", lookups(2), say("Here."))
    assert [read.state for read in chat.calls[-2:]] == ["succeeded"] * 2


def test_an_approved_write_waits_while_its_tool_has_left_too_many_threads(
    chat, world, hang, supervisor, settings, monkeypatch
):
    monkeypatch.setattr(timeouts, "MOST_LEFT_RUNNING", 1)
    first, second = (chat.propose(call("post_letter", to=name)) for name in ["Ann", "Bo"])
    settings.SAYSO_TOOL_SECONDS = 0.05
    approve(first, supervisor)
    settings.SAYSO_TOOL_SECONDS = 30
    approve(second, supervisor)
    assert (state(first), state(second), second.attempts) == ("unknown", "approved", 0)

    hang[0].set()
    wait_for(lambda: not timeouts._tools["post_letter"].left_running)
    hurry()
    settle()
    assert (state(first), state(second)) == ("succeeded", "succeeded")


def test_it_rests_for_everybody_once_it_has_failed_three_people(world):
    for person in [1, 1, 2, 2, 3]:
        timeouts.check_lookup("slow", 4)
        timeouts.note("slow", person, Future(), timed_out=True)
    with pytest.raises(UnfinishedError, match="keeps timing out"):
        timeouts.check_lookup("slow", 4)


def test_lookups_that_query_and_then_hang_keep_no_connection(chat, world, settings, monkeypatch):
    release, connected = threading.Event(), []

    def query_and_hang():
        assert [call.tool for call in ToolCall.objects.iterator(chunk_size=1)] == ["look_up"] * 2
        connected.append(connection.connection is not None)
        release.wait()

    world.before, settings.SAYSO_TOOL_SECONDS = query_and_hang, 0.1
    chat.ask("Both.", lookups(2), say("Sorry."))
    wait_for(lambda: len(connected) == 2)
    release.set()
    # Only PostgreSQL's are pooled.
    assert connected == [connection.vendor == "sqlite"] * 2


def test_one_persons_conversations_take_half_of_the_model_pool(chat, model, customer2, settings):
    other, pool = Chat(customer2, model), pools.pool(pools.MODEL)
    with ExitStack() as held:
        while held.enter_context(pool.share(chat.user.pk)):
            pass
        for someone in (chat, other):
            someone.send("Hello")
            tasks.advance(someone.conversation.pk)
        assert (chat.state, other.state) == ("working", "idle")
    settle()
    assert chat.state == "idle"


def test_a_read_starts_only_if_its_assistant_still_has_it(chat, world):
    Assistant.objects.create(name="All", is_for_everyone=True, tools=["look_up", "charge"])
    seen = []

    def withdraw_it(*arguments, facts=executor.facts):
        if arguments[0].has_facts:
            Assistant.objects.update(tools=["charge"])
            seen.append(len(recorded("model.requested")))
        return facts(*arguments)

    with patch.object(executor, "facts", withdraw_it):
        chat.ask("Both.", lookups(1) + call("charge", amount=5))
    assert (chat.calls[0].error["code"], seen) == ("permission_denied", [1])
