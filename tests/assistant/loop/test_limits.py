import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assistant.chat import actions
from assistant.models import Conversation
from assistant.tools import cutting
from project.audit.models import Event
from project.core.errors import ConflictError, InvalidError, LimitError
from project.core.text import json_text
from tests.support.driving import Chat, approve, results, settle, together
from tests.support.model_server import call, raw_call, say

READ = call("look_up", key="a")


def limits_reached():
    return Event.objects.filter(kind="limit.reached").count()


def test_the_last_step_may_not_call_tools_so_the_user_gets_an_answer(chat, model):
    model.responder = lambda seen: say("All I found.") if seen.choice == "none" else READ

    chat.ask("Dig.")

    assert [request.choice for request in model.requests] == ["auto"] * 7 + ["none"]
    assert chat.shown[-1] == "All I found."


def test_a_model_that_ignores_the_last_step_is_stopped(chat, model, world, settings):
    settings.SAYSO_MAX_STEPS = 3
    model.responder = lambda seen: READ

    chat.ask("Dig.")

    assert (len(model.requests), len(world.lookups)) == (3, 2)
    assert (chat.state, chat.notices) == ("idle", ["limit"])
    chat.ask("Hello?", say("Hello."))
    assert chat.shown[-1] == "Hello."


def test_calls_beyond_a_steps_limit_are_refused(chat, model, world, settings):
    settings.SAYSO_MAX_CALLS_PER_STEP = 2

    chat.ask("Dig.", READ + READ + READ)

    assert results(model.requests[-1])[2]["error"]["code"] == "limit_reached"
    assert (len(world.lookups), limits_reached()) == (2, 1)


@pytest.mark.parametrize(
    "text", [json.dumps({"key": "x" * 1000}), '{"key":' + "[" * 20 + "]" * 20 + "}"]
)
def test_arguments_too_large_or_too_deep_are_refused(chat, settings, text):
    settings.SAYSO_MAX_ARGUMENT_BYTES = 1000
    assert chat.propose(raw_call("look_up", text)).error["code"] == "limit_reached"
    assert limits_reached() == 1


def test_a_long_result_is_cut_and_marked(chat, model):
    chat.ask("Go.", call("look_up", key="x" * 40_000))

    (text,) = [item[1] for item in model.requests[-1].history if item[0] == "result"]
    assert 24_000 < len(text.encode()) <= 32 * 1024
    assert "truncated" in json.loads(text)


def test_a_long_error_keeps_its_code(chat, settings):
    settings.SAYSO_MAX_RESULT_BYTES = 200

    refused = chat.propose(call("look_up", key="a", **{"x" * 500: 1}))

    assert refused.error["code"] == "invalid_arguments"
    assert chat.state == "idle"


@given(st.text(), st.integers(100, 400))
def test_a_fitted_result_is_always_json_within_its_size(text, most):
    whole = {"value": text * 20}

    fitted = cutting.fit(whole, most)

    assert len(fitted.encode()) <= most
    assert fitted == json_text(whole) or "truncated" in json.loads(fitted)


def test_a_turn_that_works_too_long_ends_and_can_be_retried(chat, model, settings):
    settings.SAYSO_TURN_SECONDS = 0.3
    chat.ask("Think.", say("Late.").delayed(30))
    assert (chat.state, chat.notices, limits_reached()) == ("idle", ["limit"], 1)

    settings.SAYSO_TURN_SECONDS = 60
    actions.retry(chat.conversation, actor=chat.user)
    settle()

    assert chat.shown[-1] == "OK."


def test_waiting_for_a_person_is_not_working_time(chat, supervisor):
    letter = chat.propose(call("post_letter", to="ann@example.com"))
    type(letter).objects.update(created_at="2020-01-01T00:00Z")
    Conversation.objects.update(asked_at="2020-01-01T00:00Z", updated_at="2020-01-01T00:00Z")

    approve(letter, supervisor)

    assert (chat.shown[-1], chat.notices) == ("OK.", [])


@pytest.mark.parametrize("text", ["", " \r\n", "a\0b", "a\ud800", "x" * 32_001], ids=range(5))
def test_a_bad_message_is_refused_and_nothing_is_stored(chat, text):
    with pytest.raises(InvalidError):
        chat.send(text)

    assert not chat.conversation.entries.exists()


def test_the_message_limit_shrinks_to_a_small_models_window(chat, small_window):
    with pytest.raises(InvalidError, match="5760"):
        chat.send("x" * 6000)


def test_the_message_rate_holds_across_parallel_conversations(model, customer, settings):
    chats = [Chat(customer, model) for _ in range(6)]
    settings.SAYSO_MESSAGES_PER_MINUTE = 3

    outcomes = together(*[lambda chat=chat: chat.send("Hello") for chat in chats])

    refused = [outcome for outcome in outcomes if isinstance(outcome, LimitError)]
    assert (len(refused), limits_reached()) == (3, 1)
    assert all(0 < error.retry_after <= 60 for error in refused)


def test_open_requests_are_limited(chat, settings):
    settings.SAYSO_MAX_OPEN_REQUESTS = 1

    chat.ask("Two.", call("post_letter", to="a@example.com") + call("post_letter", to="b@x.com"))

    assert [c.state for c in chat.calls] == ["awaiting_approval", "refused"]
    assert limits_reached() == 1


def test_an_idempotency_key_stores_one_message(chat):
    sent = together(*[lambda: chat.send("Hello", idempotency_key="k")] * 3)

    assert len({entry.pk for entry in sent}) == 1
    with pytest.raises(ConflictError):
        chat.send("Something else", idempotency_key="k")
