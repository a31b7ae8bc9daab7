"""A page of a conversation, as people see it."""

from dataclasses import dataclass

from django.db.models import F, Q

from assistant.models import Conversation, Entry, ToolCall

UNSEEN = [Entry.Kind.RESULTS, Entry.Kind.UPDATE]


@dataclass(frozen=True)
class Page:
    # Oldest first. The latest page ends with the messages that still wait for their turn.
    entries: list[Entry]
    # Each belongs to the entry whose `position` is its `step`.
    calls: list[ToolCall]
    # Where the page before this one ends, if there is one.
    before: int | None


def page(conversation: Conversation, *, size: int, before: int | None = None) -> Page:
    start = max(0, (before or conversation.length) - size)
    entries = conversation.entries.exclude(kind__in=UNSEEN).defer("parts", "items")
    calls = conversation.calls.filter(step__gte=start)
    if before:
        entries = entries.filter(position__gte=start, position__lt=before)
        calls = calls.filter(step__lt=before)
    else:
        entries = entries.filter(Q(position__gte=start) | Q(position=None))
    return Page(
        entries=list(entries.order_by(F("position").asc(nulls_last=True), "pk")),
        calls=list(calls.order_by("step", "index")),
        before=start or None,
    )
