"""Entries about a call, added at the end of its conversation, where its owner is looking."""

from typing import Any

from django.db.models import F
from django.utils import timezone

from assistant.calls import wake
from assistant.models import Conversation, Entry, ToolCall


def add(locked: ToolCall, kind: Entry.Kind, **fields: Any) -> Entry | None:
    if not (conversation := locked.conversation):
        return None
    # Counted in the database: one transaction may hold several copies of the conversation.
    row = Conversation.objects.filter(pk=conversation.pk)
    row.update(length=F("length") + 1, updated_at=timezone.now())
    conversation.refresh_from_db(fields=["length", "updated_at"])
    wake.pages(conversation)
    position = conversation.length - 1
    return conversation.entries.create(kind=kind, position=position, about=locked.pk, **fields)


def show_outcome(ended: ToolCall) -> None:
    """Unless its card is still the last thing there."""
    if ended.conversation and ended.conversation.length > (ended.step or 0) + 1:
        add(ended, Entry.Kind.OUTCOME)
