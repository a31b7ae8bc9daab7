"""A failure of our own database is never blamed on the tool that was using it."""

import pytest
from django.db import InterfaceError, InternalError, OperationalError

from project.accounts.models import Tenant
from tests.support import tools
from tests.support.driving import approve, hurry, settle
from tests.support.model_server import call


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
