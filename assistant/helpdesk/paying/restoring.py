"""A restored database does not know what was paid after its backup, so nothing older is sent."""

from typing import Any
from uuid import UUID

from assistant.helpdesk.models import Refund, Transfer
from assistant.helpdesk.models.orders import Payer
from assistant.models import Entry, ToolCall
from project.audit.models import Event


def after_restore(**kwargs: Any) -> None:
    """Stripe's are only looked up, and the others are for staff to check."""
    Transfer.objects.update(is_restored=True, lease=None)
    Refund.objects.filter(payer="", paid_at=None).update(payer=Payer.STAFF)


def was_asked_before(call_id: UUID) -> bool:
    """A message in the backup may have led to a refund since, under another call's id."""
    restores = Event.objects.filter(kind="site.restored", call_id=None)
    if not (restore := restores.order_by("at").last()):
        return False
    call = ToolCall.objects.get(pk=call_id)
    message = call.conversation_id and (
        Entry.objects.filter(conversation=call.conversation_id, kind=Entry.Kind.USER)
        .filter(position__lt=call.step)
        .order_by("position")
        .last()
    )
    return (message or call).created_at < restore.at
