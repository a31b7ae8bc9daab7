"""The overview's section on whether the assistant helped."""

import re
import tracemalloc
from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from assistant.chat import feedback
from assistant.chat.outcomes import Outcomes, Replies
from assistant.helpdesk.actions import tickets
from assistant.models import Conversation, Entry
from assistant.privacy import erasure, retention
from assistant.templatetags import outcomes as tags
from project.audit.filters import Span
from project.audit.models import Event
from tests.support.copies import copy, key
from tests.support.driving import Chat, settle
from tests.support.model_server import call, say
from tests.support.pages import words
from tests.support.work import work


@pytest.fixture
def later(monkeypatch):
    """The clock stands still, except when this moves it."""
    clock = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: clock[0])
    for field in [Entry._meta.get_field("created_at"), Conversation._meta.get_field("updated_at")]:
        monkeypatch.setattr(field, "_get_default", lambda: clock[0])
    return lambda **time: clock.append(clock.pop() + timedelta(**time))


@pytest.fixture
def answered(customer, model):
    def start():
        chat = Chat(customer, model)
        chat.ask("Hello")
        return chat

    return start


def outcomes():
    today = timezone.localdate()
    span = Span({"since": today - timedelta(days=2), "until": today})
    assert span.is_valid()
    return Outcomes(span)


def rate_down(chat):
    answer = chat.conversation.entries.get(kind=Entry.Kind.MODEL)
    feedback.rate(chat.conversation, answer.pk, False, actor=chat.user)
    return f"/conversations/{chat.conversation.pk}/#entry-{answer.pk}"


def test_a_request_that_waits_is_a_reply(chat):
    chat.propose(call("post_letter", to="ann"))

    assert (outcomes().assistant.answered, outcomes().assistant.unanswered) == (1, 0)


def test_each_conversation_has_one_outcome_and_silence_is_not_solved(
    answered, customer, model, later
):
    solved, unsolved, handed, reopened, waiting, _silent = (answered() for _ in range(6))
    Chat(customer, model)
    tickets.close(tickets.hand_over(handed.conversation, actor=customer), actor=customer)
    for chat in [solved, unsolved, handed, reopened]:
        feedback.judge(chat.conversation, chat is not unsolved, actor=customer)
    reopened.ask("One more thing")
    waiting.propose(call("post_letter", to="ann"))
    decided = {"solved": 1, "not_solved": 1, "handed_over": 1}

    assert outcomes().counts == decided | {"going_on": 3}
    later(hours=2)
    assert outcomes().counts == decided | {"going_on": 1, "left": 2}


def test_the_assistants_first_reply_and_a_persons_are_timed_apart(
    chat, answered, model, supervisor, later
):
    model.script(say("Hi"))
    chat.send("Hello")
    later(seconds=4)
    settle()
    later(minutes=1)
    ticket = tickets.hand_over(chat.conversation, actor=chat.user)
    assert outcomes().person == Replies(None, answered=0, unanswered=1)
    for author in [chat.user, supervisor, supervisor]:
        later(minutes=5)
        tickets.reply(ticket, "Hello?", actor=author)

    assert outcomes().assistant == Replies(4, answered=1, unanswered=0)
    assert outcomes().person == Replies(600, answered=1, unanswered=0)


def test_every_answer_rated_down_is_linked(answered, as_user, auditor, monkeypatch):
    monkeypatch.setattr(tags, "PAGE_SIZE", 1)
    older, newer = rate_down(answered()), rate_down(answered())
    web = as_user(auditor)
    first = web.get("/audit/overview/")
    assert "Answers rated down 2" in words(first)
    assert f'href="{newer}"' in first.text
    following = unescape(re.search('rel="next" href="([^"#]+)', first.text)[1])
    assert f'href="{older}"' in web.get(f"/audit/overview/{following}").text
    path, place = older.split("#")
    assert f'id="{place}"' in web.get(path).text


@pytest.mark.parametrize("cause", ["erasure", "retention"])
def test_a_deleted_conversation_is_not_taken_for_one_that_was_left(
    cause, answered, as_user, auditor, later, settings
):
    rate_down(chat := answered())
    tickets.close(tickets.hand_over(chat.conversation, actor=chat.user), actor=chat.user)
    later(days=2)
    settings.SAYSO_RETENTION_DAYS = 1
    erasure.erase_person(chat.user) if cause == "erasure" else retention.apply()

    assert not outcomes().has_any
    assert "because they were deleted: 1." in words(as_user(auditor).get("/audit/overview/"))


def test_conversations_outside_the_span_cost_nothing(answered, customer):
    rate_down(answered())
    long_ago = {"created_at": timezone.now() - timedelta(days=9)}

    def work_with(more):
        old = [Conversation(owner=customer, **long_ago) for _ in range(more)]
        Conversation.objects.bulk_create(old)
        answers = (Entry(conversation=c, kind="model", is_helpful=False, **long_ago) for c in old)
        Entry.objects.bulk_create(answers)
        return work(lambda: list(outcomes().rated_down), unit=1)

    assert work_with(5) * 2 > work_with(500)


def test_the_spans_conversations_are_not_all_held_in_memory(answered):
    conversation = answered().conversation
    started = Event.objects.get(kind="conversation.started")

    def most_bytes(numbers):
        copy(conversation, numbers, id=key("chat"))
        copy(started, numbers, conversation_id=key("chat"))
        tracemalloc.start()
        try:
            assert outcomes().deleted == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert most_bytes(range(4000)) * 1.5 > most_bytes(range(4000, 12_000))
