"""Messages to the outside: stored with the change that causes them, and sent afterwards.

Each kind has a thread of its own, so a slow destination holds up no other.
"""

import logging
import smtplib
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import httpx2
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django_stubs_ext import StrOrPromise

from project.runtime import periodic
from project.runtime.models import Message

logger = logging.getLogger(__name__)

# Longer than any send. After it, a dead worker's rows are due again.
CLAIM = timedelta(minutes=5)
BATCH = 200


@dataclass(frozen=True, kw_only=True)
class Kind:
    name: str
    label: StrOrPromise
    # Sends what is still worth sending, or raises.
    send: Callable[[list[Message]], object]
    is_set_up: Callable[[], object] = lambda: True
    # Minutes to wait after each failed try. With none, a message is sent at most once.
    pauses: Sequence[float] = (0.5, 2, 10, 60, 6 * 60)
    # Whether all that waits for one recipient goes in one message.
    gathers: bool = False
    # Called in the transaction that marks a message as failed.
    give_up: Callable[[Message], object] = lambda message: None
    poll_seconds: float = 3


_kinds: dict[str, Kind] = {}


def register(*new: Kind) -> None:
    """An app does this in its `tasks` module."""
    for kind in new:
        _kinds[kind.name] = kind
        periodic.every(kind.poll_seconds, partial(deliver, kind), name=f"outbox.{kind.name}")


def kinds() -> dict[str, Kind]:
    periodic.jobs()
    return _kinds


def deliver(kind: Kind) -> None:
    if not kind.is_set_up():
        return
    due = Message.objects.filter(kind=kind.name, due_at__lte=timezone.now()).order_by("due_at")
    while first := due.first():
        claimed = _claim(kind, first)
        messages = list(claimed.select_related("recipient").order_by("created_at"))
        if not kind.pauses:
            claimed.delete()
        if messages and (error := attempt(kind, messages)):
            _postpone(kind, claimed, error)
        else:
            claimed.delete()


def attempt(kind: Kind, messages: list[Message]) -> str:
    """Send them now. Gives what went wrong, without the error's text, which may hold a secret."""
    try:
        kind.send(messages)
    except httpx2.HTTPStatusError as error:
        problem = f"HTTP {error.response.status_code}"
    except smtplib.SMTPResponseException as error:
        problem = f"SMTP {error.smtp_code}"
    except Exception as error:
        problem = type(error).__name__
    else:
        return ""
    logger.warning("A message of the kind %s was not sent: %s", kind.name, problem)
    return problem


def _claim(kind: Kind, first: Message) -> QuerySet[Message]:
    """Take `first`, and whatever can go with it. Another worker may get some."""
    now, claim = timezone.now(), uuid.uuid4()
    free = Message.objects.filter(Q(due_at__lte=now) | Q(tries=0), kind=kind.name)
    together = free.filter(Q(recipient=first.recipient_id) if kind.gathers else Q(pk=first.pk))
    chosen = list(together.order_by("due_at").values_list("pk", flat=True)[:BATCH])
    together.filter(pk__in=chosen).update(claim=claim, due_at=now + CLAIM, tries=F("tries") + 1)
    return Message.objects.filter(claim=claim)


@transaction.atomic(durable=True)
def _postpone(kind: Kind, claimed: QuerySet[Message], error: str) -> None:
    now = timezone.now()
    for message in claimed.select_for_update():
        message.claim, message.error, message.due_at = None, error, None
        if message.tries <= len(kind.pauses):
            message.due_at = now + timedelta(minutes=kind.pauses[message.tries - 1])
        else:
            kind.give_up(message)
        message.save(update_fields=["claim", "error", "due_at"])
