"""The loop, through each provider's SDK, against a server that refuses a broken history."""

import threading

import pytest

from assistant import tasks
from assistant.chat import actions
from assistant.loop import dates, snapshots
from tests.support.driving import approve, reject, results, settle, together, vote
from tests.support.model_server import call, raw_call, say

pytestmark = pytest.mark.usefixtures("each_provider")

LETTER = call("post_letter", to="ann@example.com")


def test_a_read_runs_at_once_as_the_requester(chat, model, world):
    chat.ask("Look up a.", call("look_up", key="a").thinking(), say("Found it."))

    assert world.lookups == [("customer", "a")]
    assert results(model.requests[-1]) == [{"value": "value of a"}]
    assert chat.shown == ["Look up a.", "Found it."]
    assert chat.state == "idle"


def test_a_write_pauses_until_approved_and_the_model_gets_its_real_result(
    chat, model, world, supervisor
):
    letter = chat.propose(LETTER.thinking())
    assert (letter.state, chat.state, world.letters) == ("awaiting_approval", "waiting", [])
    assert len(model.requests) == 1

    model.script(say("Posted."))
    approve(letter, supervisor)

    assert world.letters == [("customer", "ann@example.com", "Hello")]
    assert results(model.requests[-1]) == [{"letter": 1}]
    assert (chat.shown[-1], chat.state) == ("Posted.", "idle")


def test_a_read_beside_a_write_runs_once_and_both_results_go_back_together(
    chat, model, world, supervisor
):
    letter = chat.propose(call("look_up", key="a") + LETTER)
    assert (len(world.lookups), len(model.requests)) == (1, 1)

    approve(letter, supervisor)

    assert len(world.lookups) == 1
    assert results(model.requests[1]) == [{"value": "value of a"}, {"letter": 1}]


def test_a_rejection_reaches_the_model_only_as_a_result(chat, model, world, supervisor):
    reject(chat.propose(LETTER), supervisor, "Wrong address")

    (result,) = results(model.requests[-1])
    assert result["error"]["code"] == "rejected"
    assert "Wrong address" in result["error"]["message"]
    assert [item[0] for item in model.requests[-1].history] == ["user", "call", "result"]
    assert world.letters == []


def test_the_user_can_talk_on_and_the_outcome_arrives_later(chat, model, world, supervisor):
    letter = chat.propose(LETTER.thinking())
    chat.ask("And the weather?", say("Sunny.").thinking())

    assert results(model.requests[-1])[0]["status"] == "awaiting_approval"
    assert (chat.shown[-1], chat.state) == ("Sunny.", "waiting")

    model.script(say("Your letter went out."))
    approve(letter, supervisor)

    history = model.requests[-1].history
    assert history[: len(model.requests[-2].history)] == model.requests[-2].history
    assert history[-2][:2] == ("call", "action_update")
    assert results(model.requests[-1])[-1]["result"] == {"letter": 1}
    assert (chat.shown[-1], chat.state) == ("Your letter went out.", "idle")


def test_approving_an_earlier_write_leaves_a_later_one_waiting(chat, model, world, supervisor):
    first = chat.propose(LETTER)
    second = chat.propose(call("post_letter", to="bob@example.com"), "One for Bob too.")

    approve(first, supervisor)
    second.refresh_from_db()
    assert (first.state, second.state) == ("succeeded", "awaiting_approval")
    assert len(model.requests) == 2

    reject(second, supervisor)
    *_, refusal, update = results(model.requests[-1])
    assert (refusal["error"]["code"], update["state"]) == ("rejected", "succeeded")
    assert len(world.letters) == 1


@pytest.mark.parametrize("ending", ["rejected", "expired", "cancelled", "failed", "unknown"])
def test_every_ending_gives_one_result_and_the_user_can_write_on(
    chat, model, world, supervisor, settings, ending
):
    settings.SAYSO_REQUEST_SECONDS = 0.001 if ending == "expired" else 60
    world.before = lambda: 1 / 0
    write = chat.propose(call("add_company", name="Acme") if ending == "failed" else LETTER)
    if ending == "rejected":
        reject(write, supervisor)
    elif ending == "cancelled":
        actions.cancel(write, actor=chat.user)
    elif ending != "expired":
        approve(write, supervisor)
    settle()

    chat.ask("What now?", say("Nothing."))

    assert chat.calls[0].state == ending
    assert [list(result) for result in results(model.requests[-1])] == [["error"]]
    assert chat.shown[-1] == "Nothing."


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (call("drop_tables"), "unknown_tool"),
        (call("action_update", action_id="1"), "unknown_tool"),
        (raw_call("look_up", '{"key": '), "invalid_arguments"),
        (raw_call("look_up", "[1]"), "invalid_arguments"),
        (call("look_up"), "invalid_arguments"),
        (call("look_up", key="a\0b"), "invalid_arguments"),
        (raw_call("look_up", '{"key": "\\ud800"}'), "invalid_arguments"),
        (call("post_letter", to="ann@example.com", user="admin"), "invalid_arguments"),
        (call("look_up", key="missing"), "not_found"),
        (call("charge", amount=101), "too_much"),
        (LETTER.truncated(), "truncated"),
    ],
)
def test_a_bad_call_becomes_an_error_result_and_the_loop_goes_on(chat, model, reply, code):
    chat.ask("Go.", reply, say("Sorry."))

    assert [result["error"]["code"] for result in results(model.requests[-1])] == [code]
    assert (chat.shown[-1], chat.state) == ("Sorry.", "idle")


def test_a_message_sent_while_the_model_writes_is_answered_next(chat, model):
    gate = threading.Event()
    model.script(say("First answer.").thinking().held(gate), say("Second."), say("Third."))
    chat.send("One")

    def write_meanwhile():
        while not model.requests:
            gate.wait(0.01)
        chat.send("Two")
        chat.send("Three")
        gate.set()

    assert together(lambda: tasks.advance(chat.conversation.pk), write_meanwhile) == [None, None]
    settle()

    assert chat.shown == ["One", "First answer.", "Two", "Second.", "Three", "Third."]


def test_a_deploy_during_a_pause_keeps_the_prompt_until_the_next_turn(
    chat, model, supervisor, monkeypatch
):
    letter = chat.propose(LETTER.thinking())
    monkeypatch.setattr("assistant.loop.snapshots.INSTRUCTIONS", "Be terse.")
    vote(letter, supervisor)
    settle()
    chat.ask("Thanks.")

    before, during, after = (request.system for request in model.requests)
    assert before == during != after
    assert after == dates.with_date(f"Be terse. {snapshots.RULES}", chat.conversation.created_at)
