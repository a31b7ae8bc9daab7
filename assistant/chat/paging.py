"""A page of a conversation, as people see it."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import F, Max, Q
from django.db.models.functions import Coalesce
from django.utils.text import Truncator

from assistant.models import Conversation, Entry, ToolCall

UNSEEN = [Entry.Kind.RESULTS, Entry.Kind.UPDATE]

# Settling a call later must not show a supervisor what has been said since.
FIRST_ENDING = Coalesce("first_ended_at", "ended_at")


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
    if conversation.cut_at:
        entries = entries.filter(created_at__lte=conversation.cut_at, position__isnull=False)
        calls = calls.alias(ending=FIRST_ENDING).filter(ending__lte=conversation.cut_at)
    if before:
        entries = entries.filter(position__gte=start, position__lt=before)
        calls = calls.filter(step__lt=before)
    else:
        entries = entries.filter(Q(position__gte=start) | Q(position=None))
    shown = list(entries.order_by(F("position").asc(nulls_last=True), "pk"))
    has_replies = any(entry.kind == Entry.Kind.MODEL for entry in shown)
    made = list(calls.order_by("step", "index")) if has_replies else []
    for call in made:
        call.requester = conversation.owner
    return Page(entries=shown, calls=made, before=start or None)


def as_of(conversation: Conversation, moment: datetime) -> Conversation:
    """A copy, for showing only, that gives away nothing from after this moment."""
    entries = conversation.entries.filter(created_at__lte=moment).exclude(position=None)
    last = entries.aggregate(last=Max("position"))["last"]
    opening = entries.filter(kind=Entry.Kind.USER).order_by("position").first()
    past = Conversation(
        pk=conversation.pk,
        owner=conversation.owner,
        assistant=conversation.assistant,
        title=title_from(opening.text) if opening else "",
        length=0 if last is None else last + 1,
    )
    past.cut_at = moment
    return past


def title_from(message: str) -> str:
    return Truncator(" ".join(message.split())).chars(60)[:120]
