"""The help desk's part in erasure and retention.

Orders, invoices and the amounts of refunds are the business's own books, so they stay.
"""

from datetime import datetime
from typing import Any

from assistant.audit.erasing import ERASED
from assistant.audit.models import CallSummary
from assistant.helpdesk.models import OutboxMessage, Refund, Reply, Ticket, Upload
from project.accounts.models import User


def erase_person(person: User, **kwargs: Any) -> None:
    # From the call log, since a refund outlives its call.
    calls = CallSummary.objects.filter(requester_id=person.pk)
    Refund.objects.filter(call_id__in=calls.values("pk")).update(reason=ERASED)
    answers = Reply.objects.filter(author=person, is_from_staff=True)
    for requester, text in answers.values_list("ticket__requester", "text"):
        OutboxMessage.objects.filter(user=requester, body__contains=text).delete()
    answers.update(text=ERASED, mail_due_at=None)


def erase_old(before: datetime, **kwargs: Any) -> None:
    Ticket.objects.filter(status=Ticket.Status.CLOSED, status_since__lt=before).delete()
    OutboxMessage.objects.filter(created_at__lt=before).delete()
    Upload.objects.filter(created_at__lt=before, due_at=None).delete()
    Refund.objects.filter(paid_at__lt=before).exclude(reason=ERASED).update(reason=ERASED)
