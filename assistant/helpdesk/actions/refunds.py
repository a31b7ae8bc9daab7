from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from assistant.calls import states, wake
from assistant.helpdesk import access
from assistant.helpdesk.models import Order, Refund, Transfer
from assistant.helpdesk.models.orders import Payer
from assistant.helpdesk.paying import announcing, reading, restoring
from assistant.models import ToolCall
from assistant.tools.tool import Json
from project.accounts.models import User
from project.audit.record import record
from project.core.errors import ConflictError, ForbiddenError
from project.runtime.celery import send_on_commit

PAY = "assistant.helpdesk.tasks.pay_refund"


def add(locked: Order, amount: Decimal, reason: str, call_id: UUID) -> Refund:
    """Record an approved refund, in its call's transaction, and hand it to whoever pays it."""
    payment, is_restored = reading.pays(locked), restoring.was_asked_before(call_id)
    refund = locked.refunds.create(
        amount=amount,
        currency=locked.currency,
        reason=reason,
        call_id=call_id,
        payer=Payer.STRIPE if payment else Payer.STAFF if is_restored else "",
    )
    if payment:
        Transfer.objects.create(
            pk=call_id,
            refund=refund,
            payment_id=payment.id,
            refunded_elsewhere=Refund.objects.made_elsewhere(payment, asking=call_id),
            is_restored=is_restored,
            due_at=Now(),
        )
        send_on_commit(PAY, call_id)
    elif not is_restored:
        announcing.announce(refund)
    return refund


@transaction.atomic(durable=True)
def mark_paid(refund: Refund, *, actor: User, is_processor: bool = False) -> Refund:
    """A processor may say so twice. A person who does is warned."""
    _check(actor)
    refund, call = lock(refund)
    if refund.payer == Payer.STRIPE:
        raise ConflictError(_("This refund is paid through Stripe. Do not pay it yourself."))
    if is_processor and refund.payer == Payer.STAFF:
        raise ConflictError(_("Staff have taken this refund over."))
    if not refund.paid_at:
        refund.paid_at, refund.paid_by = timezone.now(), actor
        save(refund, call, "refund.paid", actor=actor)
    elif not is_processor:
        message = _("%(name)s has already marked this refund paid. Do not pay it again.")
        raise ConflictError(message % {"name": refund.paid_by or _("Someone")})
    return refund


@transaction.atomic(durable=True)
def take_over(refund: Refund, *, actor: User) -> None:
    """Take a refund away from Stripe, so that staff can pay it another way."""
    _check(actor)
    # The order comes first, as it does when a refund is recorded.
    order = Order.objects.select_for_update(no_key=True).get(pk=refund.order_id)
    refund, call = lock(refund)
    if not refund.can_be_taken_over:
        raise ConflictError(
            _("This refund has moved on. Do not pay it until you have looked again.")
        )
    if refund.failed_at and refund.amount > order.left_to_refund():
        raise ConflictError(_("The order has been refunded since, so too little of it is left."))
    Transfer.objects.filter(refund=refund).update(lease=None, due_at=None)
    refund.payer, refund.failed_at = Payer.STAFF, None
    save(refund, call, "refund.taken_over", actor=actor)


def _check(actor: User) -> None:
    if not access.works_the_desk(actor):
        raise ForbiddenError(_("Only supervisors and admins can mark a refund paid."))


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
