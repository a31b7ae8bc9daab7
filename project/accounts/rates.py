"""How often one person may do a thing, and how often a refusal of theirs is recorded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_noop

from project.accounts.models import User
from project.audit.models import Event
from project.audit.record import record
from project.core.errors import LimitError
from project.core.text import sha256

MINUTE = timedelta(minutes=1)
TOO_OFTEN = {
    "conversation.started": gettext_noop(
        "You are starting conversations too quickly. Try again in %(seconds)s seconds."
    ),
    "conversation.renamed": gettext_noop(
        "You are renaming conversations too quickly. Try again in %(seconds)s seconds."
    ),
    "turn.retried": gettext_noop("You are retrying too quickly. Try again in %(seconds)s seconds."),
    "ticket.handed_over": gettext_noop(
        "You are asking for a person too often. Try again in %(seconds)s seconds."
    ),
}


def seconds_to_wait(done: QuerySet[Any], time: str = "created_at") -> int:
    """Until one more may join `done` within `SAYSO_MESSAGES_PER_MINUTE`. Zero if it may now."""
    minute_ago, most = timezone.now() - MINUTE, settings.SAYSO_MESSAGES_PER_MINUTE
    recent = done.filter(**{f"{time}__gt": minute_ago}).order_by(f"-{time}")
    oldest = recent.values_list(time, flat=True)[most - 1 : most].first()
    return int((oldest - minute_ago).total_seconds()) + 1 if oldest else 0


def check_messages(actor: User, sent: QuerySet[Any]) -> None:
    message = gettext_noop(
        "You are sending messages too quickly. Try again in %(seconds)s seconds."
    )
    _check(actor, sent.filter(author=actor), "created_at", message)


def check_events(actor: User, kind: str) -> None:
    """Limit an act by the events that it leaves. Call this in the transaction that records it."""
    _check(actor, Event.objects.filter(actor_id=actor.pk, kind=kind), "at", TOO_OFTEN[kind])


@contextmanager
def recording_limits(actor: User, write: Callable[..., object] = record) -> Iterator[None]:
    """Goes outside the transaction that a `LimitError` undoes."""
    try:
        yield
    except LimitError as error:
        record_refusal(actor, error.template, write, "limit.reached", limit=error.limit)
        raise


@transaction.atomic
def record_refusal(
    actor: User, reason: str, write: Callable[..., object], kind: str, **details: Any
) -> None:
    """Have `write` record the event, unless this person met the same `reason` within a minute."""
    actor.lock()
    key = f"refused:{actor.pk}:{sha256(reason)}"
    if not cache.get(key):
        write(kind, actor=actor, **details)
        cache.set(key, True, MINUTE.seconds)


def _check(actor: User, done: QuerySet[Any], time: str, message: str) -> None:
    actor.lock()
    if seconds := seconds_to_wait(done, time):
        raise LimitError(message, retry_after=seconds, seconds=seconds)
