"""Who may act in a conversation, and how often."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from assistant.loop import transcript
from assistant.models import Conversation
from project.accounts import rates
from project.accounts.models import User
from project.core.changes import change
from project.core.errors import ForbiddenError


@contextmanager
def limited(conversation: Conversation, actor: User) -> Iterator[None]:
    """A transaction that a limit may undo, which is then recorded."""
    write = partial(transcript.record_event, conversation)
    with rates.recording_limits(actor, write), change():
        yield


def record_if_in_rate(conversation: Conversation, kind: str, actor: User, **details: Any) -> None:
    rates.check_events(actor, kind)
    transcript.record_event(conversation, kind, actor=actor, **details)


def check_may_chat(actor: User) -> None:
    if actor.is_auditor:
        raise ForbiddenError(_("Auditors can read conversations, but not take part in them."))


def check_owner(conversation: Conversation, actor: User) -> None:
    check_may_chat(actor)
    if conversation.owner_id != actor.pk:
        raise ForbiddenError(_("Only its owner can write in a conversation."))
