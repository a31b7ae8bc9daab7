"""Writing notifications, in the transaction that causes them. Nothing is sent from here."""

from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from project.accounts.models import User
from project.notifications.channels import ALL, EMAIL, WEBHOOK
from project.runtime.models import Message
from project.runtime.outbox import Kind


def is_anyone_told() -> bool:
    return any(channel.is_set_up() for channel in ALL)


def news(
    details: dict[str, Any],
    recipients: Callable[[], Iterable[User]],
    channels: Collection[Kind] = ALL,
) -> None:
    """`details` has a `topic`, and a row's id under the `key` of a registered kind of `News`."""
    # The wait gathers a burst, and gives those who are looking time to see it themselves.
    later = timezone.now() + timedelta(seconds=settings.SAYSO_MAIL_DELAY_SECONDS)
    messages = []
    for channel in channels:
        if channel is EMAIL and channel.is_set_up():
            messages += [
                Message(kind=channel.name, details=details, recipient=person, due_at=later)
                for person in recipients()
            ]
        elif channel.is_set_up():
            messages.append(Message(kind=channel.name, details=details))
    Message.objects.bulk_create(messages)


def webhook_event(topic: str, data: dict[str, Any], *, kind: Kind = WEBHOOK) -> None:
    """An event for the webhook alone. `data` is sent as given: plain JSON, and nobody's words."""
    if WEBHOOK.is_set_up():
        Message.objects.create(kind=kind.name, details={"topic": topic, "data": data})
