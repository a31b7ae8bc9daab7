from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assistant.helpdesk import access
from assistant.helpdesk.models import Refund
from assistant.models import ToolCall
from project.accounts.models import User
from project.audit.record import record
from project.core.errors import ConflictError, ForbiddenError


@transaction.atomic(durable=True)
def mark_paid(refund: Refund, *, actor: User) -> None:
    if not access.works_the_desk(actor):
        raise ForbiddenError(_("Only supervisors and admins can mark a refund paid."))
    unpaid = Refund.objects.filter(pk=refund.pk, paid_at=None)
    if not unpaid.update(paid_at=timezone.now(), paid_by=actor):
        refund.refresh_from_db()
        message = _("%(name)s has already marked this refund paid. Do not pay it again.")
        raise ConflictError(message % {"name": refund.paid_by or _("Someone")})
    call = ToolCall.objects.filter(pk=refund.call_id).first()
    record(
        "refund.paid",
        actor=actor,
        subject=call.requester if call else None,
        tool=call.tool if call else "",
        call_id=refund.call_id,
        order=str(refund.order),
        amount=refund.amount,
        currency=refund.currency,
    )
