from datetime import UTC, datetime, timedelta

from django.utils import timezone

from assistant.models import Conversation
from tests.support.driving import settle
from tests.support.model_server import say


def test_the_model_is_told_each_day_and_what_was_sent_before_stays(chat, model, monkeypatch):
    now = datetime(2040, 3, 2, 12, tzinfo=UTC)
    Conversation.objects.update(created_at=now)
    for days, text in [(0, "One"), (1, "Two"), (1, "Three")]:
        monkeypatch.setattr(timezone, "now", lambda days=days: now + timedelta(days=days))
        model.script(say("Yes."))
        chat.send(text)
        chat.conversation.entries.filter(text=text).update(created_at=timezone.now())
        settle()

    first, second, third = (seen.body["messages"] for seen in model.requests)
    assert "Today is Friday 2040-03-02" in first[0]["content"]
    assert (second[:2], third[:4]) == (first, second)
    assert [message["content"] for message in third[1::2]] == [
        "One",
        "[Today is Saturday 2040-03-03.]\nTwo",
        "Three",
    ]
