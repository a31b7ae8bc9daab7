import json
from unittest.mock import Mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assistant.loop import draft
from assistant.models import Conversation
from project.runtime import leases, live
from project.web import markdown

REPLIES = {
    "paragraphs": lambda n: ("Some **bold** words. " * 10 + "\n\n") * n,
    "one paragraph": lambda n: "Some **bold** words. " * 10 * n,
    "a list": lambda n: "- An item of a list.\n" * 10 * n,
    "code": lambda n: "```\n" + "a_line_of = code()\n\n" * 10 * n,
}


@pytest.fixture
def held(chat):
    chat.send("Hello")
    return leases.claim(Conversation, chat.conversation.pk)


@pytest.fixture
def events(monkeypatch):
    sent = []
    monkeypatch.setattr(live, "deliver", lambda topic, message: sent.append(message.data))
    return sent


def write(conversation, text, step=40):
    writing = draft.Draft(conversation)
    for end in range(step, len(text) + step, step):
        writing._show(text[:end].rstrip())
    return writing


@pytest.mark.parametrize("kind", REPLIES)
def test_ten_times_the_reply_costs_about_ten_times_as_much(held, events, monkeypatch, kind):
    monkeypatch.setattr(markdown, "render", render := Mock(wraps=markdown.render))

    def cost(text):
        events.clear()
        render.reset_mock()
        with CaptureQueriesContext(connection) as made:
            write(held, text)
        assert Conversation.objects.get().draft == text.rstrip()
        rendered = sum(len(call.args[0]) for call in render.call_args_list)
        return rendered, len(json.dumps(events)), sum(len(query["sql"]) for query in made)

    short, long = cost(REPLIES[kind](6)), cost(REPLIES[kind](60))
    assert max(more / less for less, more in zip(short, long, strict=True)) < 12


@pytest.mark.parametrize("step", [1, 7, 50])
def test_events_build_what_a_reload_would_show(held, events, step):
    text = "# Title\n\nOne **two**\n\n\n```\na\n\nb\n```\n\n- c\n- d\n\n> e\n\nThe end"
    write(held, text, step)
    settled, length, mark = "", 0, markdown.DRAFT_MARK
    for event in events:
        assert event["at"] == length
        more, _mark, rest = event["html"].rpartition(mark)
        settled, length = settled + more, event["end"]
        assert (settled, rest) == markdown.render_draft(text[:length]).rpartition(mark)[::2]
    assert settled + rest == markdown.render(text)


@pytest.mark.parametrize("again", ["", "Another\x00 try, and longer"])
def test_a_retry_starts_the_draft_again(held, events, again):
    write(held, "Broken 🙂 off", 4)._show(again)
    assert Conversation.objects.get().draft == again.replace("\x00", "\ufffd")
    assert (events[-1]["at"], events[-1]["end"]) == (0, len(again))


def test_a_reply_within_the_first_tick_costs_nothing(held, events, monkeypatch):
    monkeypatch.setattr(draft, "SHOW_SECONDS", 60)
    monkeypatch.setattr(leases, "update", update := Mock())
    connected = connection.connection
    with draft.Draft(held) as writing:
        writing.text = "Hello"
    assert (update.call_count, events) == (0, [])
    assert connection.connection is connected


def test_every_tick_uses_the_same_statement(held, events):
    write(held, "Some words. " * 2)
    built = leases._leased(Conversation)._update.cache_info().misses
    write(held, "Other words. " * 50)
    assert leases._leased(Conversation)._update.cache_info().misses == built
