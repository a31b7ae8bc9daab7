"""Email, Slack and the webhook, as kinds of message in the outbox."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from project.audit.record import record
from project.notifications import senders
from project.notifications.news import News
from project.runtime import outbox, periodic
from project.runtime.models import Message
from project.web import localisation

_kinds: dict[str, type[News[Any]]] = {}


def register(kind: type[News[Any]]) -> None:
    """An app does this in its `tasks` module."""
    _kinds[kind.key] = kind
    outbox.register(*ALL)


def _channel(name: str, setting: str, **options: Any) -> outbox.Kind:
    def give_up(message: Message) -> None:
        details = {"channel": name, "about": message.details["topic"], "error": message.error}
        if "data" in message.details:
            record("notification.failed", actor=None, data=message.details["data"], **details)
        for failed in _news([message]):
            failed.record("notification.failed", **details)

    def is_set_up() -> object:
        # Every notification carries a link.
        return getattr(settings, setting) and settings.SAYSO_PUBLIC_URL

    return outbox.Kind(name=f"notification.{name}", is_set_up=is_set_up, give_up=give_up, **options)


def _to_people(send: Callable[[Sequence[News[Any]]], None], messages: list[Message]) -> None:
    if fresh := [news for news in _news(messages) if news.is_fresh()]:
        with localisation.writing_to(messages[0].recipient):
            send(fresh)


def _to_the_webhook(messages: list[Message]) -> None:
    for message in messages:
        if "data" in message.details:
            senders.send_webhook(message, message.details["data"])
    for news in _news(messages):
        senders.send_webhook(news.message, news.data())


def _news(messages: list[Message]) -> list[News[Any]]:
    """Oldest first, without those whose row has been erased or whose app is switched off."""
    # This loads every app's `tasks`.
    periodic.jobs()
    found = []
    for key, kind in _kinds.items():
        ids = {message: message.details[key] for message in messages if key in message.details}
        rows = {str(row.pk): row for row in kind.rows().filter(pk__in=ids.values())}
        found += [kind(message, rows[pk]) for message, pk in ids.items() if pk in rows]
    return sorted(found, key=lambda news: news.message.created_at)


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
