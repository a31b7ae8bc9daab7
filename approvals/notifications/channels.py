"""Email, Slack and the webhook, as kinds of message in the outbox."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from approvals.models import ApprovalRequest
from approvals.notifications import audience, senders
from approvals.notifications.topics import Notification
from assistant.calls import states
from project.runtime.models import Message
from project.runtime.outbox import Kind
from project.web import localisation


def _channel(name: str, setting: str, **options: Any) -> Kind:
    def give_up(message: Message) -> None:
        for failed in _notifications([message]):
            details = {"channel": name, "about": failed.topic, "error": message.error}
            states.record_call(failed.request.call, "notification.failed", actor=None, **details)

    def is_set_up() -> object:
        # Every notification carries a link.
        return getattr(settings, setting) and settings.SAYSO_PUBLIC_URL

    return Kind(name=f"notification.{name}", is_set_up=is_set_up, give_up=give_up, **options)


def _to_people(send: Callable[[Sequence[Notification]], None], messages: list[Message]) -> None:
    if news := list(filter(audience.is_news, _notifications(messages))):
        with localisation.writing_to(messages[0].recipient):
            send(news)


def _to_the_webhook(messages: list[Message]) -> None:
    for notification in _notifications(messages):
        senders.send_webhook(notification)


def _notifications(messages: list[Message]) -> list[Notification]:
    """Leaves out those whose request has been erased."""
    ids = {message: UUID(message.details["request"]) for message in messages}
    requests = ApprovalRequest.objects.select_related("call").in_bulk(ids.values())
    return [Notification(m, requests[pk]) for m, pk in ids.items() if pk in requests]


EMAIL = _channel(
    "email",
    "SAYSO_SENDS_MAIL",
    label=_("Notification by email"),
    send=partial(_to_people, senders.send_mail),
    gathers=True,
)
SLACK = _channel(
    "slack",
    "SAYSO_SLACK_URL",
    label=_("Notification to Slack"),
    send=partial(_to_people, senders.send_to_slack),
    gathers=True,
)
WEBHOOK = _channel(
    "webhook",
    "SAYSO_WEBHOOK_URL",
    label=_("Notification to the webhook"),
    send=_to_the_webhook,
    poll_seconds=1,
)
ALL = (EMAIL, SLACK, WEBHOOK)
