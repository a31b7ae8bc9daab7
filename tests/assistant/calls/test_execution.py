"""At most once, and honest when unsure: crashes, timeouts and errors."""

import threading
from contextlib import suppress

import pytest

from assistant import tasks
from assistant.calls import execution
from assistant.chat import actions
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools import ToolError, executor
from project.accounts.models import Tenant, User
from project.core.errors import ConflictError
from project.runtime import leases
from tests.support.driving import approve, hurry, results, settle, state, vote
from tests.support.model_server import call
from tests.support.servers import wait_for

LETTER = call("post_letter", to="ann@example.com")
COMPANY = call("add_company", name="Acme")
CHARGE = call("charge", amount="10")


class Killed(BaseException):
    """Stands for the end of the worker's process: no handler of ours sees it."""


@pytest.fixture
def killed_worker(monkeypatch):
    """Run a call in a worker that dies just before its tool runs."""

    def run(pending):
        real = executor.within_deadline

        def die_once_running(tool, user, work):
            if ToolCall.objects.get(pk=pending.pk).state == State.RUNNING:
                raise Killed
            return real(tool, user, work)

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(executor, "within_deadline", die_once_running)
            tasks.execute(pending.pk)
        hurry()

    return run


def companies():
    return Tenant.objects.filter(name="Acme").count()


def fail_with(error):
    def hook():
        raise error

    return hook


def test_a_crash_after_began_is_unknown_and_never_retried(
    chat, model, world, supervisor, killed_worker
):
    letter = chat.propose(LETTER)
    vote(letter, supervisor)

    killed_worker(letter)
    settle()

    assert (state(letter), world.letters) == ("unknown", [])
    assert results(model.requests[-1])[0]["error"]["code"] == "unknown_outcome"
    assert chat.state == "idle"


@pytest.mark.parametrize("write", [COMPANY, CHARGE])
def test_a_crash_in_a_safe_write_is_retried(chat, world, supervisor, killed_worker, write):
    pending = chat.propose(write)
    vote(pending, supervisor)

    killed_worker(pending)
    settle()

    assert state(pending) == "succeeded"
    assert companies() + len(world.charges) == 1


@pytest.mark.parametrize(("write", "ending"), [(COMPANY, "failed"), (CHARGE, "unknown")])
def test_safe_retries_stop_after_three(chat, supervisor, killed_worker, write, ending):
    pending = chat.propose(write)
    vote(pending, supervisor)

    for _ in range(4):
        assert state(pending) == "approved"
        killed_worker(pending)
        tasks.execute(pending.pk)
        hurry()

    assert (state(pending), pending.retries) == (ending, 3)


@pytest.mark.parametrize(("crashes", "ending"), [(19, "succeeded"), (20, "refused")])
def test_an_approval_outlasts_many_crashes_before_its_write_starts(
    chat, supervisor, crashes, ending
):
    letter = chat.propose(LETTER)
    vote(letter, supervisor)

    for _ in range(crashes):
        assert leases.claim(ToolCall, letter.pk)
        hurry()
    settle()

    assert state(letter) == ending


def test_a_database_write_that_times_out_is_retried_and_happens_once(
    chat, supervisor, settings, monkeypatch
):
    company = chat.propose(COMPANY)
    effect, usual = execution._effect_in_database, settings.SAYSO_TOOL_SECONDS
    start, thaw, ended = execution._start, threading.Event(), threading.Event()

    def start_with_little_time(*arguments):
        settings.SAYSO_TOOL_SECONDS = 0.05
        return start(*arguments)

    def freeze(*arguments):
        thaw.wait()
        effect(*arguments)
        ended.set()

    vote(company, supervisor)
    with monkeypatch.context() as patch:
        patch.setattr(execution, "_start", start_with_little_time)
        patch.setattr(execution, "_effect_in_database", freeze)
        tasks.execute(company.pk)
    settings.SAYSO_TOOL_SECONDS = usual
    settle()
    thaw.set()

    assert ended.wait(30)
    assert (state(company), company.retries, companies()) == ("succeeded", 1, 1)


def test_a_read_that_keeps_crashing_its_worker_fails(chat, model, killed_worker):
    model.script(call("look_up", key="first") + call("look_up", key="a"))
    chat.send("Go.")
    tasks.advance(chat.conversation.pk)
    _, read = chat.calls

    for _ in range(3):
        killed_worker(read)
    settle()

    assert (state(read), read.error["code"], chat.state) == ("failed", "interrupted", "idle")


def test_an_exception_in_a_database_write_rolls_it_back_and_shows_no_detail(
    chat, world, supervisor, caplog
):
    world.after = fail_with(RuntimeError("password=hunter2"))
    company = chat.propose(COMPANY)

    approve(company, supervisor)

    assert (company.state, companies()) == ("failed", 0)
    assert "hunter2" not in company.result_json + caplog.text
    assert "RuntimeError" in caplog.text


def test_a_definite_refusal_is_a_failure_and_anything_else_is_unknown(chat, world, supervisor):
    world.before = fail_with(ToolError("busy", "Try later.", retry_after_seconds=7))
    refused = chat.propose(LETTER)
    approve(refused, supervisor)
    world.before = fail_with(ConnectionResetError())
    lost = chat.propose(LETTER)
    approve(lost, supervisor)

    assert (refused.state, refused.error["retry_after_seconds"]) == ("failed", 7)
    assert lost.state == "unknown"


def test_an_idempotent_write_is_retried_with_the_same_key(chat, world, supervisor):
    world.after = lambda: 1 / (len(world.charge_tries) - 1)
    charge = chat.propose(CHARGE)

    approve(charge, supervisor)

    assert charge.state == "succeeded"
    assert world.charge_tries == [str(charge.pk)] * 2


@pytest.mark.parametrize("obstacle", ["refusal", "facts", "permission"])
def test_a_retry_that_cannot_run_does_not_claim_that_nothing_happened(
    chat, world, supervisor, obstacle
):
    world.after = fail_with(TimeoutError())
    charge = chat.propose(CHARGE)
    vote(charge, supervisor)
    tasks.execute(charge.pk)
    with pytest.raises(ConflictError):
        actions.cancel(charge, actor=chat.user)

    if obstacle == "refusal":
        world.before = fail_with(ToolError("unauthorised", "The key was revoked."))
    elif obstacle == "facts":
        world.balance = 90
    else:
        User.objects.filter(pk=chat.user.pk).update(is_active=False)
    settle()

    assert (state(charge), len(world.charge_tries)) == ("unknown", 1)


def test_a_late_result_settles_an_unknown_call(chat, model, world, supervisor, settings):
    letter = chat.propose(LETTER)
    settings.SAYSO_TOOL_SECONDS = 0.2
    hang = threading.Event()
    world.after = hang.wait
    approve(letter, supervisor)
    assert letter.state == "unknown"

    hang.set()
    wait_for(lambda: state(letter) == "succeeded")
    settle()

    assert results(model.requests[-1])[-1]["result"] == {"letter": 1}
    assert len(world.letters) == 1


def test_a_hung_read_times_out(chat, world, settings):
    settings.SAYSO_TOOL_SECONDS = 0.1
    world.before = threading.Event().wait

    read = chat.propose(call("look_up", key="a"))

    assert (read.state, read.error["code"], chat.state) == ("failed", "timeout", "idle")
