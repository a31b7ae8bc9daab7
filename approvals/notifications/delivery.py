"""Sending what is due, at least once. Each channel is a periodic job with a thread of its own."""

import logging
import smtplib
import uuid
from datetime import timedelta

import httpx2
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals.models import Notification
from approvals.notifications import audience, outbox, senders
from assistant.calls import states
from project import localisation

logger = logging.getLogger(__name__)

Channel = Notification.Channel

SENDERS = {
    Channel.EMAIL: senders.send_mail,
    Channel.SLACK: senders.send_to_slack,
    Channel.WEBHOOK: senders.send_webhook,
}
# After each failed try. When they run out, so do the tries.
PAUSES = [timedelta(minutes=minutes) for minutes in (0.5, 2, 10, 60, 6 * 60)]
# Longer than any send. After it, a dead worker's rows are due again.
CLAIM = timedelta(minutes=5)
BATCH = 200


def deliver_mail() -> None:
    deliver(Channel.EMAIL)


def deliver_to_slack() -> None:
    deliver(Channel.SLACK)


def deliver_webhooks() -> None:
    deliver(Channel.WEBHOOK)


def deliver(channel: Channel) -> None:
    if channel not in outbox.channels():
        return
    due = Notification.objects.filter(channel=channel, due_at__lte=timezone.now())
    while first := due.order_by("due_at").first():
        claimed = _claim(first)
        try:
            rows = claimed.select_related("request__call", "recipient").order_by("created_at")
            if news := [row for row in rows if audience.is_news(row)]:
                with localisation.writing_to(news[0].recipient):
                    SENDERS[channel](news)
        except Exception as error:
            _postpone(claimed, _describe(error))
        else:
            claimed.delete()


def _claim(first: Notification) -> QuerySet[Notification]:
    """Take `first`, and whatever can go in the same message. Another worker may get some."""
    now, claim = timezone.now(), uuid.uuid4()
    is_free = Q(due_at__lte=now) | Q(tries=0)
    together = Notification.objects.filter(
        is_free, channel=first.channel, recipient=first.recipient_id
    )
    if first.channel == Channel.WEBHOOK:
        together = together.filter(pk=first.pk)
    chosen = list(together.order_by("due_at").values_list("pk", flat=True)[:BATCH])
    together.filter(pk__in=chosen).update(claim=claim, due_at=now + CLAIM, tries=F("tries") + 1)
    return Notification.objects.filter(claim=claim)


@transaction.atomic(durable=True)
def _postpone(claimed: QuerySet[Notification], error: str) -> None:
    logger.warning("A notification was not sent: %s", error)
    now = timezone.now()
    for row in claimed.select_for_update(of=["self"]).select_related("request__call"):
        row.claim, row.error = None, error
        row.due_at = now + PAUSES[row.tries - 1] if row.tries <= len(PAUSES) else None
        row.save(update_fields=["claim", "error", "due_at"])
        if row.due_at is None:
            details = {"channel": row.channel, "about": row.kind, "error": error}
            states.record_call(row.request.call, "notification.failed", actor=None, **details)


def _describe(error: Exception) -> str:
    """Never the error's own text: it may hold an address, or a URL that is itself a secret."""
    if isinstance(error, httpx2.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    if isinstance(error, smtplib.SMTPResponseException):
        return f"SMTP {error.smtp_code}"
    return type(error).__name__
