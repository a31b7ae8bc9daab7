"""Sending checkpoints to where the database cannot reach."""

from collections.abc import Callable
from datetime import timedelta

import httpx2
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from project.audit import formats
from project.audit.formats import Json, Statement
from project.runtime import mail, outbox
from project.runtime.models import Message

WEBHOOK_SECONDS = 10
# A busy site signs every minute, which is too often for a mailbox.
WAITS = {"checkpoint.email": timedelta(hours=1), "checkpoint.webhook": timedelta()}


def queue(made: Statement) -> None:
    for kind in KINDS:
        due_at = timezone.now() + WAITS[kind.name]
        # It takes the place of one that will go no later, since it covers that one.
        waiting = Message.objects.filter(kind=kind.name, tries=0, due_at__lte=due_at)
        if kind.is_set_up() and not waiting.update(details=made.as_json()):
            Message.objects.create(kind=kind.name, details=made.as_json(), due_at=due_at)


def send_now(made: Statement) -> bool:
    """Says whether every copy arrived. One that did not waits in the outbox."""
    copies = {k: Message(kind=k.name, details=made.as_json()) for k in KINDS if k.is_set_up()}
    lost = [message for kind, message in copies.items() if outbox.attempt(kind, [message])]
    Message.objects.bulk_create(lost)
    return not lost


def _by_mail(address: str, checkpoint: Json) -> None:
    subject = f"Sayso checkpoint {checkpoint['position']}"
    mail.message(address, subject, formats.line(checkpoint)).send()


def _by_webhook(url: str, checkpoint: Json) -> None:
    httpx2.post(url, json=checkpoint, timeout=WEBHOOK_SECONDS).raise_for_status()


def _kind(
    name: str, label: StrOrPromise, setting: str, send: Callable[[str, Json], None]
) -> outbox.Kind:
    def send_latest(messages: list[Message]) -> None:
        # A checkpoint covers all those before it.
        send(getattr(settings, setting), messages[-1].details)
        Message.objects.filter(kind=name, created_at__lt=messages[-1].created_at).delete()

    return outbox.Kind(
        name=name,
        label=label,
        send=send_latest,
        is_set_up=lambda: getattr(settings, setting),
        gathers=True,
    )


KINDS = (
    _kind("checkpoint.email", _("Checkpoint by email"), "SAYSO_CHECKPOINT_EMAIL", _by_mail),
    _kind(
        "checkpoint.webhook",
        _("Checkpoint to the webhook"),
        "SAYSO_CHECKPOINT_WEBHOOK",
        _by_webhook,
    ),
)
