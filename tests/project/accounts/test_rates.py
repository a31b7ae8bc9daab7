from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.cache import cache
from django.urls import reverse
from django.utils import timezone

from assistant.chat import actions
from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Reply
from assistant.mcp.serving.actions import call_tool
from assistant.models import Conversation
from assistant.tools.tool import ToolError
from project.audit.models import Event
from project.core.errors import ActionError, LimitError
from tests.support.driving import Chat, settle, together, vote
from tests.support.model_server import call, fail


@pytest.fixture(autouse=True)
def three_a_minute(settings):
    settings.SAYSO_MESSAGES_PER_MINUTE = 3


def events(kind):
    return Event.objects.filter(kind=kind).count()


def in_a_loop(act):
    for _ in range(8):
        with suppress(ActionError, ToolError):
            act()


def test_parallel_starts_stop_at_the_limit(customer, customer2):
    outcomes = together(*[lambda: actions.start_conversation(actor=customer)] * 8)

    assert sum(isinstance(outcome, LimitError) for outcome in outcomes) == 5
    assert (Conversation.objects.count(), events("limit.reached")) == (3, 1)
    first = Conversation.objects.first()
    assert actions.start_conversation(actor=customer, pk=first.pk) == first
    assert actions.start_conversation(actor=customer2).owner == customer2


def test_parallel_renames_stop_at_the_limit(customer):
    started = [actions.start_conversation(actor=customer) for _ in range(3)]

    together(*[lambda c=c: actions.rename(c, "New", actor=customer) for c in started * 3])

    assert (events("conversation.renamed"), events("limit.reached")) == (3, 1)


def test_parallel_replies_on_tickets_stop_at_the_limit(customer, model):
    opened = [tickets.hand_over(Chat(customer, model).conversation, actor=customer) for _ in "abc"]
    for text in "ab":
        tickets.reply(opened[0], text, actor=customer)

    together(*[lambda t=t: tickets.reply(t, "Hello", actor=customer) for t in opened])

    assert (Reply.objects.count(), events("limit.reached")) == (3, 1)


def test_a_retry_loop_makes_few_model_requests_until_the_minute_is_over(chat, model, monkeypatch):
    def retry():
        actions.retry(chat.conversation, actor=chat.user)
        settle()

    model.responder = lambda seen: fail(400)
    chat.ask("Hi.")
    in_a_loop(retry)
    assert (len(model.requests), events("limit.reached")) == (1 + 3, 1)

    later = timezone.now() + timedelta(seconds=61)
    monkeypatch.setattr(timezone, "now", lambda: later)
    retry()
    assert len(model.requests) == 1 + 3 + 1


def test_stop_is_never_refused_and_counts_once_for_a_turn(chat):
    for _ in range(3):
        chat.send("Hi.")
        for _ in range(4):
            actions.stop(chat.conversation, actor=chat.user)

    assert events("turn.stopped") == 3


def test_handing_over_and_closing_in_a_loop_is_limited(chat):
    def over_and_back():
        tickets.close(tickets.hand_over(chat.conversation, actor=chat.user), actor=chat.user)

    in_a_loop(over_and_back)

    assert [events(k) for k in ("ticket.handed_over", "ticket.closed")] == [3, 3]
    assert events("limit.reached") == 1


def test_a_refusal_is_recorded_once_for_each_person_limit_and_minute(chat, customer2, model):
    for each in [chat, Chat(customer2, model)]:
        in_a_loop(lambda each=each: each.send("Hi."))
        in_a_loop(lambda each=each: each.send("x" * 32_001))
        in_a_loop(lambda each=each: call_tool("look_up", {"key": "a"}, actor=each.user))
    assert events("limit.reached") == 2 * 3

    cache.clear()
    in_a_loop(lambda: chat.send("Hi."))
    assert events("limit.reached") == 2 * 3 + 1


def test_a_refused_decision_is_recorded_once_for_each_request(chat):
    for to in "ab":
        letter = chat.propose(call("post_letter", to=f"{to}@example.com"))
        in_a_loop(lambda letter=letter: vote(letter, chat.user))
        actions.cancel(letter, actor=chat.user)
        settle()

    assert events("request.decision_refused") == 2


def test_pages_and_the_api_say_which_limit_and_for_how_long(customer, api, client):
    client.force_login(customer)
    *_, refused = (api(customer, "post", "/conversations", {}) for _ in range(4))
    page = client.post(reverse("assistant:start", args=[uuid4()]), {"text": "Hi."})

    assert (refused.status_code, page.status_code) == (429, 429)
    assert 0 < int(refused["Retry-After"]) <= 60
    for words in [refused.json()["detail"], page.text]:
        assert words.startswith("You are starting conversations too quickly. Try again in")
