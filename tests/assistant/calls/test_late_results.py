"""A supervisor settles a call, and its slow attempt then says otherwise."""

import threading

import pytest
from django.core.management import call_command

from approvals.actions.settle_unknown import settle as say_what_happened
from assistant.calls import states
from assistant.tools import ToolError
from project.runtime.models import Message
from tests.support.driving import (
    add_rule,
    approve,
    recorded,
    request_for,
    results,
    settle,
    state,
    vote,
)
from tests.support.model_server import call, say
from tests.support.pages import words
from tests.support.servers import wait_for

LETTER = call("post_letter", to="ann@example.com")


@pytest.fixture
def slow(chat, world, supervisor, settings):
    """A letter whose outcome is unknown. Its attempt goes on at `slow.finish()`."""
    letter, hang = chat.propose(LETTER), threading.Event()

    def wait():
        world.before = lambda: None
        hang.wait()
        if letter.refusal:
            raise letter.refusal

    def finish(*, refusal=None):
        letter.refusal, before = refusal, state(letter)
        hang.set()
        wait_for(lambda: state(letter) != before or recorded("call.late_result"))

    world.before, letter.finish, settings.SAYSO_TOOL_SECONDS = wait, finish, 0.2
    approve(letter, supervisor)
    settings.SAYSO_TOOL_SECONDS = 30
    return letter


def mark(letter, supervisor, *, was_done):
    say_what_happened(request_for(letter), was_done=was_done, note="Looked.", actor=supervisor)
    settle()


def test_it_reaches_the_card_the_model_and_the_supervisors(
    slow, chat, model, supervisor, customer, client, smtp, settings
):
    settings.SAYSO_PUBLIC_URL = "http://localhost"
    mark(slow, supervisor, was_done=False)
    slow.finish()
    settle()

    told = results(model.requests[-1])[-1]
    assert (told["state"], told["result"]["letter"]) == ("succeeded", 1)
    assert "was wrong" in told["result"]["correction"]
    client.force_login(customer)
    assert "went through after all" in words(client.get(f"/conversations/{chat.conversation.pk}/"))
    assert Message.objects.filter(details__topic="call.corrected", recipient=supervisor).exists()
    call_command("audit", "verify")

    client.force_login(supervisor)
    page = request_for(slow).get_absolute_url()
    assert page in client.get("/approvals/?tab=unknown").text
    assert "a late result shows that it went through" in words(client.get(page))
    client.post(f"{page}follow-up/", {"note": "Told them."})
    assert page not in client.get("/approvals/?tab=unknown").text


@pytest.mark.parametrize("is_approved", [False, True])
def test_the_repeat_does_not_run(slow, chat, world, supervisor, is_approved):
    mark(slow, supervisor, was_done=False)
    repeat = chat.propose(LETTER, "Then send it again.")
    if is_approved:
        vote(repeat, supervisor)

    slow.finish()
    settle()

    assert (state(repeat), repeat.error["code"], len(world.letters)) == (
        "refused",
        "already_done",
        1,
    )


def test_a_repeat_in_other_words_needs_a_new_approval(slow, chat, world, supervisor, client):
    mark(slow, supervisor, was_done=False)
    repeat = chat.propose(call("post_letter", to="ann@example.com", text="Hello again"))
    vote(repeat, supervisor)

    slow.finish()
    settle()

    assert (state(repeat), len(world.letters)) == ("awaiting_approval", 1)
    client.force_login(supervisor)
    assert "This may be a repeat." in words(client.get(request_for(repeat).get_absolute_url()))
    approve(repeat, supervisor)
    assert len(world.letters) == 2
    call_command("audit", "verify")


def test_a_late_refusal_overturns_done(slow, model, supervisor):
    mark(slow, supervisor, was_done=True)
    slow.finish(refusal=ToolError("no_stamps", "There are no stamps."))
    settle()
    assert (slow.state, results(model.requests[-1])[-1]["state"]) == ("failed", "failed")


def test_a_late_result_that_agrees_is_only_recorded(slow, supervisor):
    mark(slow, supervisor, was_done=True)
    slow.finish()
    assert (state(slow), slow.corrected_at) == ("succeeded", None)
    with pytest.raises(states.IllegalMoveError):
        states.move(slow, "failed", result={"error": {}})


def test_the_warning_of_a_repeat_outlasts_its_revision(slow, chat, supervisor, api):
    mark(slow, supervisor, was_done=False)
    add_rule(quorum=2)
    repeat = chat.propose(call("post_letter", to="ann@example.com", text="Again"))
    slow.finish()
    settle()
    vote(repeat, supervisor, arguments={"to": "ann@example.com", "text": "Again."})
    shown = api(supervisor, "get", f"/approvals/{request_for(repeat).pk}").json()
    assert shown["warnings"][0].startswith("This may be a repeat.")


def test_settling_and_correcting_show_a_supervisor_no_more_of_the_conversation(
    slow, chat, supervisor, client
):
    chat.ask("PRIVATE", say("PRIVATE"))
    mark(slow, supervisor, was_done=False)
    slow.finish()
    client.force_login(supervisor)
    page = client.get(f"/conversations/{chat.conversation.pk}/").text
    assert ("PRIVATE" in page, f"call-{slow.pk}" in page) == (False, True)
