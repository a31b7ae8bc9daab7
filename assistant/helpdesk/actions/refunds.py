from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assistant.calls import states, wake
from assistant.helpdesk import access
from assistant.helpdesk.models import Refund
from assistant.models import ToolCall
from assistant.tools.tool import Json
from project.accounts.models import User
from project.audit.record import record
from project.core.errors import ConflictError, ForbiddenError


@transaction.atomic(durable=True)
def mark_paid(refund: Refund, *, actor: User) -> None:
    if not access.works_the_desk(actor):
        raise ForbiddenError(_("Only supervisors and admins can mark a refund paid."))
    refund, call = lock(refund)
    if refund.paid_at:
        message = _("%(name)s has already marked this refund paid. Do not pay it again.")
        raise ConflictError(message % {"name": refund.paid_by or _("Someone")})
    refund.paid_at, refund.paid_by = timezone.now(), actor
    save(refund, call, "refund.paid", actor=actor)


def result(refund: Refund) -> Json:
    return {"order_id": refund.order.external_id, **refund.as_result()}


def lock(refund: Refund) -> tuple[Refund, ToolCall | None]:
    """The refund as it is now, and its call unless that has been erased."""
    try:
        call = states.lock(ToolCall.objects.get(pk=refund.call_id))
    except ToolCall.DoesNotExist:
        call = None
    return Refund.objects.select_for_update(no_key=True).get(pk=refund.pk), call


def save(
    locked: Refund, call: ToolCall | None, kind: str, *, actor: User | None, **details: Any
) -> None:
    """Store and record a change, and bring the list, the card and the model up to date."""
    locked.save()
    record(
        kind,
        actor=actor,
        subject=call.requester if call else None,
        tool=call.tool if call else "",
        call_id=locked.call_id,
        order=str(locked.order),
        amount=locked.amount,
        currency=locked.currency,
        **details,
    )
    wake.queue()
    if call and not locked.as_result().items() <= call.result.items():
        states.amend(call, result(locked), actor=actor)
