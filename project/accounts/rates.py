"""How often one person may do a thing, and how often a refusal of theirs is recorded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_noop

from project.accounts.models import User
from project.audit.models import Event
from project.audit.record import record
from project.core.errors import LimitError
from project.core.statements import prepared
from project.core.text import sha256

MINUTE = timedelta(minutes=1)
TOO_OFTEN = {
    "conversation.started": gettext_noop(
        "You are starting conversations too quickly. Try again in %(seconds)s seconds."
    ),
    "conversation.renamed": gettext_noop(
        "You are renaming conversations too quickly. Try again in %(seconds)s seconds."
    ),
    **dict.fromkeys(
        ["conversation.hidden", "conversation.judged", "answer.rated"],
        gettext_noop("You are doing that too quickly. Try again in %(seconds)s seconds."),
    ),
    "turn.retried": gettext_noop("You are retrying too quickly. Try again in %(seconds)s seconds."),
    "ticket.handed_over": gettext_noop(
        "You are asking for a person too often. Try again in %(seconds)s seconds."
    ),
}


def seconds_to_wait(actor: User, model: type[Model], by: str, **where: Any) -> int:
    """Until the actor may have one more such row within `SAYSO_MESSAGES_PER_MINUTE`, or zero.

    `by` is the field that names them. `where` may have `time`, another field than `created_at`.
    """
    minute_ago, most = timezone.now() - MINUTE, settings.SAYSO_MESSAGES_PER_MINUTE
    oldest = _oldest_counted.first(actor.pk, minute_ago, most=most, model=model, by=by, **where)
    return int((oldest - minute_ago).total_seconds()) + 1 if oldest else 0


@prepared
def _oldest_counted(
    actor_id: Any,
    since: Any,
    *,
    most: int,
    model: type[Model],
    by: str,
    time: str = "created_at",
    **where: Any,
) -> QuerySet[Any]:
    recent = model._base_manager.filter(**{by: actor_id, f"{time}__gt": since}, **where)
    return recent.order_by(f"-{time}").values_list(time, flat=True)[most - 1 : most]


def check_messages(actor: User, sent: type[Model]) -> None:
    message = gettext_noop(
        "You are sending messages too quickly. Try again in %(seconds)s seconds."
    )
    _check(actor, message, sent, "author")


def check_events(actor: User, kind: str) -> None:
    """Limit an act by the events that it leaves. Call this in the transaction that records it."""
    _check(actor, TOO_OFTEN[kind], Event, "actor_id", time="at", kind=kind)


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


def _check(actor: User, message: str, model: type[Model], by: str, **where: Any) -> None:
    actor.lock()
    if seconds := seconds_to_wait(actor, model, by, **where):
        raise LimitError(message, retry_after=seconds, seconds=seconds)
