"""A page of a conversation, as people see it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.text import Truncator

from assistant.attachments import sending
from assistant.models import Attachment, Conversation, Entry, ToolCall
from project.core.statements import prepared

LAST = 2**31 - 1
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
    span, is_cut = (
        (conversation.pk, start, before or LAST, conversation.cut_at),
        bool(conversation.cut_at),
    )
    shown = _entries(*span, is_cut=is_cut, with_inbox=not (before or is_cut))
    has_replies = any(entry.kind == Entry.Kind.MODEL for entry in shown)
    made = _calls(*span, is_cut=is_cut) if has_replies else []
    sending.prefetch(shown)
    for row in shown:
        row.conversation = conversation
    for call in made:
        call.conversation, call.requester = conversation, conversation.owner
    return Page(entries=shown, calls=made, before=start or None)


@prepared
def _entries(
    pk: Any, start: Any, end: Any, cut_at: Any, *, is_cut: bool, with_inbox: bool
) -> QuerySet[Entry]:
    placed = Q(position__gte=start, position__lt=end)
    rows = Entry.objects.filter(
        placed | Q(position=None) if with_inbox else placed, conversation=pk
    )
    rows = rows.filter(created_at__lte=cut_at) if is_cut else rows
    shown = rows.exclude(kind__in=UNSEEN).defer("parts", "items")
    return shown.order_by(F("position").asc(nulls_last=True), "pk")


@prepared
def _calls(pk: Any, start: Any, end: Any, cut_at: Any, *, is_cut: bool) -> QuerySet[ToolCall]:
    rows = ToolCall.objects.filter(conversation=pk, step__gte=start, step__lt=end)
    return (_ended_by(rows, cut_at) if is_cut else rows).order_by("step", "index")


def files(conversation: Conversation) -> QuerySet[Attachment]:
    """Of every message that its pages show."""
    rows = sending.listed().filter(entry__conversation=conversation.pk)
    if moment := conversation.cut_at:
        return rows.filter(entry__created_at__lte=moment, entry__position__lt=conversation.length)
    return rows


def calls_by_id(conversation: Conversation, ids: Iterable[UUID]) -> QuerySet[ToolCall]:
    rows = conversation.calls.filter(pk__in=ids)
    return _ended_by(rows, conversation.cut_at) if conversation.cut_at else rows


def _ended_by(rows: QuerySet[ToolCall], moment: Any) -> QuerySet[ToolCall]:
    return rows.alias(ending=FIRST_ENDING).filter(ending__lte=moment)


def as_of(conversation: Conversation, moment: datetime) -> Conversation:
    """A copy, for showing only, that gives away nothing from after this moment."""
    entries = conversation.entries.filter(created_at__lte=moment).exclude(position=None)
    last = entries.aggregate(last=Max("position"))["last"]
    opening = entries.filter(kind=Entry.Kind.USER).order_by("position").first()
    past = Conversation(
        pk=conversation.pk,
        owner=conversation.owner,
        assistant=conversation.assistant,
        title=title_from(opening.text or sending.names(sending.of(opening))) if opening else "",
        length=0 if last is None else last + 1,
    )
    past.cut_at = moment
    return past


def title_from(message: str) -> str:
    return Truncator(" ".join(message.split())).chars(60)[:120]
