"""Asking another processor to pay a refund. It moves money, so it is more than a notification."""

from dataclasses import replace

from django.utils.translation import gettext_lazy as _

from assistant.calls.gate import gate
from assistant.helpdesk.models import Refund
from project.core import money
from project.notifications.channels import WEBHOOK
from project.notifications.enqueue import webhook_event
from project.runtime.models import Message


class PausedError(Exception):
    pass


def announce(refund: Refund) -> None:
    data = {
        "refund_id": str(refund.call_id),
        "order_id": refund.order.external_id,
        "amount": f"{money.exact(refund.amount, refund.currency):f}",
        "currency": refund.currency,
    }
    webhook_event("refund.approved", data, kind=KIND)


def _send(messages: list[Message]) -> None:
    # The pause may have come while earlier ones were being sent.
    if gate().is_paused():
        raise PausedError
    owed = Refund.objects.filter(payer="", paid_at=None)
    WEBHOOK.send([m for m in messages if owed.filter(call_id=m.details["data"]["refund_id"])])


KIND = replace(
    WEBHOOK,
    name="helpdesk.refund",
    label=_("Refund for another processor"),
    is_set_up=lambda: WEBHOOK.is_set_up() and not gate().is_paused(),
    send=_send,
)
