"""Telling the model the date, in words that never change once they have been sent.

The system prompt has the day on which the conversation began, and a message has its own day if
that is a new one. So a cached prefix or a signature outlasts midnight.
"""

import re
from datetime import date, datetime

from assistant.models import Conversation, Entry
from project.web.localisation import site_day, site_today

LIKE_A_MARK = re.compile(r"\[\s*(today\s+is[^\[\]]*)\]", re.IGNORECASE)


def with_date(system: str, began_at: datetime) -> str:
    began = _in_words(site_day(began_at))
    return f"{system}\n\nToday is {began}, unless a message below is marked with a later date."


def marks(conversation: Conversation) -> dict[int, str]:
    """By position, what goes before each message that opens a new day."""
    if (day := site_day(conversation.created_at)) == site_today():
        return {}
    found = {}
    sent = conversation.entries.filter(
        kind=Entry.Kind.USER, position__gte=conversation.window_start
    )
    for position, created_at in sent.order_by("position").values_list("position", "created_at"):
        if day != (day := site_day(created_at)):
            found[position or 0] = f"[Today is {_in_words(day)}.]\n"
    return found


def unmarked(text: str) -> str:
    """A user's message, in which nothing passes for our mark."""
    return LIKE_A_MARK.sub(r"(The user writes: \1)", text) if "[" in text else text


def _in_words(day: date) -> str:
    return f"{day:%A} {day}"
