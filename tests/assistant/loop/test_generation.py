"""A model that fails, stalls, declines or is stopped."""

import threading
from contextlib import suppress

import pytest

from assistant import providers, tasks
from assistant.chat import actions
from assistant.loop import between_steps, generation, steps
from assistant.models import Conversation
from assistant.profiles import language_models
from project.audit.models import Event
from project.core.errors import ConflictError
from tests.support.driving import approve, hurry, results, settle, together
from tests.support.model_server import call, fail, overflow, say
from tests.support.servers import wait_for

READ = call("look_up", key="a")
LETTER = call("post_letter", to="ann@example.com")


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits between tries, noted instead of slept."""
    waited = []
    monkeypatch.setattr(generation.Generation, "_wait", lambda self, s: waited.append(s))
    return waited


def while_the_model_writes(chat, model, act):
    gate = threading.Event()
    model.script((say("Half of an answer") + LETTER).held(gate))
    chat.send("Go.")

    def interfere():
        wait_for(lambda: Conversation.objects.get(pk=chat.conversation.pk).draft)
        act()
        gate.set()

    assert together(lambda: tasks.advance(chat.conversation.pk), interfere) == [None, None]


@pytest.mark.parametrize("fault", [fail(500), fail(429), (say("Broken") + LETTER).cut()])
def test_a_passing_fault_is_retried_and_leaves_nothing_behind(chat, model, fault):
    chat.ask("Hi.", fault, fault, say("Hello."))

    assert (chat.shown, chat.calls) == (["Hi.", "Hello."], [])
    assert Event.objects.filter(kind="model.requested").count() == 3


def test_retries_back_off_and_honour_retry_after(chat, pauses):
    chat.ask("Hi.", fail(500), fail(429, retry_after=7))

    assert 0.5 <= pauses[0] <= 0.75
    assert pauses[1] == 7


@pytest.mark.parametrize(
    ("fault", "tries"), [(fail(500), 3), (fail(400), 1), (fail(403), 1), (fail(429, 3600), 1)]
)
def test_a_lasting_fault_is_a_plain_message_with_retry(chat, model, world, fault, tries):
    chat.ask("Look it up.", READ, *[fault] * tries)
    assert (len(model.requests), chat.notices, chat.state) == (1 + tries, ["failed"], "idle")

    model.script(say("Found."))
    actions.retry(chat.conversation, actor=chat.user)
    settle()

    assert (chat.shown[0], chat.shown[-1], len(world.lookups)) == ("Look it up.", "Found.", 1)
    with pytest.raises(ConflictError):
        actions.retry(chat.conversation, actor=chat.user)


def test_the_fallback_model_takes_over_in_the_middle_of_a_turn(chat, model, settings):
    settings.SAYSO_MODEL = "anthropic:claude-sonnet-5-6"
    settings.SAYSO_FALLBACK_MODEL = "openai:gpt-6-sol"

    chat.ask("Go.", READ.thinking(), fail(403), READ.thinking(), say("Done."))
    chat.ask("Thanks.")

    used = [request.model.split("-")[0] for request in model.requests]
    assert used == ["claude", "claude", "gpt", "gpt", "claude"]
    assert chat.shown == ["Go.", "Done.", "Thanks.", "OK."]


@pytest.mark.parametrize(
    ("reply", "notice"),
    [(say("").refused(), "declined"), (say("Long").truncated(), "cut_short"), (say(""), "failed")],
)
@pytest.mark.usefixtures("each_provider")
def test_the_user_is_told_why_an_answer_is_missing_or_short(chat, reply, notice):
    chat.ask("Hi.", reply)
    chat.ask("Again.")

    assert (chat.notices, chat.shown[-1]) == ([notice], "OK.")


def test_a_paused_turn_is_sent_back_and_goes_on(chat, settings):
    settings.SAYSO_MODEL = "anthropic:claude-sonnet-5-6"

    chat.ask("Hi.", say("One.").stopped("pause_turn"), say("Two."))

    assert chat.shown == ["Hi.", "One.", "Two."]


@pytest.mark.parametrize("choice", ["required", "look_up"])
def test_a_forced_choice_applies_only_to_a_turns_first_step(chat, model, settings, choice):
    settings.SAYSO_TOOL_CHOICE, settings.SAYSO_PARALLEL_CALLS = choice, False
    settings.SAYSO_MODEL = "openai:gpt-6-sol"

    chat.ask("One.", READ, say("Done."))
    chat.ask("Two.", READ, say("Done."))

    assert [request.choice for request in model.requests] == [choice, "auto"] * 2
    assert not any(request.parallel for request in model.requests)


@pytest.mark.usefixtures("each_provider")
def test_stop_keeps_the_text_so_far_and_makes_no_call(chat, model):
    while_the_model_writes(chat, model, lambda: actions.stop(chat.conversation, actor=chat.user))

    assert (chat.shown[1], chat.notices, chat.calls, chat.state) == (
        "Half",
        ["stopped"],
        [],
        "idle",
    )
    chat.ask("Go on.")
    assert chat.shown[-1] == "OK."


@pytest.mark.usefixtures("each_provider")
def test_retry_after_stop_asks_afresh_and_the_stopped_words_are_never_sent(chat, model):
    while_the_model_writes(chat, model, lambda: actions.stop(chat.conversation, actor=chat.user))
    actions.retry(chat.conversation, actor=chat.user)
    settle()
    chat.ask("Thanks.")

    first, again, later = (seen.history for seen in model.requests)
    assert (again, later[: len(first)]) == (first, first)
    assert "Half" in chat.shown
    assert "Half" not in str(later)


def test_stop_before_the_model_starts_means_it_is_not_called(chat, model):
    chat.send("Never mind.")

    actions.stop(chat.conversation, actor=chat.user)
    settle()

    assert (chat.shown[0], chat.notices, model.requests) == ("Never mind.", ["stopped"], [])


@pytest.mark.usefixtures("each_provider")
def test_stop_during_a_read_still_gives_it_a_result(chat, model):
    model.script(READ)
    chat.send("Go.")
    tasks.advance(chat.conversation.pk)

    actions.stop(chat.conversation, actor=chat.user)
    settle()
    assert (len(model.requests), chat.state) == (1, "idle")
    actions.retry(chat.conversation, actor=chat.user)
    settle()
    assert (chat.shown[-1], len(chat.calls)) == ("OK.", 1)

    chat.ask("Well?")
    assert results(model.requests[-1]) == [{"value": "value of a"}]


def test_a_worker_that_lost_its_lease_cannot_append(chat, model):
    def another_takes_over():
        hurry()
        settle()

    while_the_model_writes(chat, model, another_takes_over)

    assert (chat.shown, chat.calls) == (["Go.", "OK."], [])


def test_a_worker_that_wakes_without_its_lease_sends_only_what_it_claimed(chat, model, monkeypatch):
    def once_another_has_taken_the_step(conversation):
        monkeypatch.setattr(steps, "Generation", generation.Generation)
        hurry()
        tasks.advance(conversation.pk)
        return generation.Generation(conversation)

    model.script(READ, say("Too late."), say("Done."))
    chat.send("Go.")
    monkeypatch.setattr(steps, "Generation", once_another_has_taken_the_step)
    tasks.advance(chat.conversation.pk)
    settle()

    assert model.requests[1].history == model.requests[0].history
    assert chat.shown == ["Go.", "Done."]


@pytest.mark.parametrize("crashing", [(generation.Generation, "reply"), (between_steps, "cross")])
def test_three_crashes_at_one_step_fail_the_turn_visibly(chat, monkeypatch, crashing):
    chat.send("Hi.")
    with monkeypatch.context() as patch:
        patch.setattr(*crashing, lambda *args: 1 / 0)
        for _ in range(4):
            with suppress(ZeroDivisionError):
                tasks.advance(chat.conversation.pk)
            hurry()
    assert (chat.notices, chat.state) == (["failed"], "idle")

    actions.retry(chat.conversation, actor=chat.user)
    settle()

    assert chat.shown[-1] == "OK."


def test_a_full_window_drops_the_oldest_turns_and_keeps_open_actions(
    chat, model, small_window, supervisor, settings
):
    settings.SAYSO_TOOLS = ["tests.support.tools"]
    letter = chat.propose(LETTER, "The first message.")
    for number in range(8):
        chat.ask(f"{number} " + "x" * 4000)

    history = model.requests[-1].history
    assert ("user", "The first message.") not in history
    assert history[0][0] == "user"
    assert sum(len(item[-1]) for item in history) < 23_040
    assert results(model.requests[-1])[0]["state"] == "awaiting_approval"
    assert chat.shown[0] == "The first message."

    approve(letter, supervisor)
    assert results(model.requests[-1])[-1]["state"] == "succeeded"


@pytest.mark.usefixtures("each_provider")
def test_a_providers_own_overflow_drops_turns_too(chat, model):
    chat.ask("x" * 1000, say("One.").thinking())
    chat.ask("Two?", say("Two.").thinking())

    chat.ask("Three?", overflow(), say("Three."))

    assert model.requests[-1].history[0] == ("user", "Two?")
    assert (chat.shown[-1], chat.notices) == ("Three.", [])


def test_reasoning_that_the_provider_no_longer_accepts_is_dropped_and_the_turn_goes_on(
    chat, model, settings, monkeypatch
):
    settings.SAYSO_MODEL = "openai:gpt-6-sol"
    chat.ask("One?", say("One.").thinking())
    # The reasoning was sealed for the old key.
    monkeypatch.setenv("OPENAI_API_KEY", "another-organisation")
    monkeypatch.setattr(language_models, "provider", providers.load)

    chat.ask("Two?", say("Two."))

    assert (chat.shown, chat.notices) == (["One?", "One.", "Two?", "Two."], [])
    assert len(model.refusals) == 1
    model.refusals.clear()
