"""The help desk's part in erasure and retention.

Orders, invoices and the amounts of refunds are the business's own books, so they stay.
"""

from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from assistant.helpdesk import ids
from assistant.helpdesk.models import OutboxMessage, Refund, Reply, Ticket, Upload
from assistant.models import Attachment, Conversation, ToolCall
from assistant.models.calls import State
from assistant.privacy import erasure
from project.accounts.models import User
from project.audit import checkpoints
from project.audit.erasing import ERASED, erase_payloads
from project.audit.models import CallSummary, Event
from project.core.text import scalars


def erase_person(person: User, **kwargs: Any) -> None:
    if person.is_stranger:
        # They never reached the help desk, and there may be thousands of them to erase.
        return
    # From the call log, since a refund outlives its call.
    checkpoints.catch_up()
    calls = CallSummary.objects.filter(requester_id=person.pk)
    Refund.objects.filter(call_id__in=calls.values("pk")).update(reason=ERASED)
    _forget_lookups(person)
    _delete_uploads(person)
    _delete_files(person.tickets.all())
    answers = Reply.objects.filter(author=person, is_from_staff=True)
    for requester, text in answers.values_list("ticket__requester", "text"):
        OutboxMessage.objects.filter(user=requester, body__contains=text).delete()
    answers.exclude(mail=Reply.Mail.SENT).update(mail="")
    answers.update(text=ERASED)


def erase_old(before: datetime, **kwargs: Any) -> QuerySet[Any]:
    old = Ticket.objects.filter(status=Ticket.Status.CLOSED, status_since__lt=before)
    _delete_files(old)
    old.delete()
    OutboxMessage.objects.filter(created_at__lt=before).delete()
    ended = Refund.objects.filter(Q(paid_at__lt=before) | Q(failed_at__lt=before))
    ended.exclude(reason=ERASED).update(reason=ERASED)
    owed = Refund.objects.owed().values("call_id")
    unclosed = Ticket.objects.filter(status__in={*Ticket.Status} - {Ticket.Status.CLOSED})
    refunding = ToolCall.objects.filter(pk__in=owed).values("conversation")
    # For an OR, the database would read every call.
    awaited = refunding.union(unclosed.order_by().values("conversation"))
    return Conversation.objects.filter(pk__in=awaited).values("pk")


def _delete_files(tickets: QuerySet[Ticket]) -> None:
    """The others go with their conversation."""
    Attachment.objects.filter(replies__ticket__in=tickets, entry=None).only("pk").delete()


def _delete_uploads(person: User) -> None:
    """Those whose sample rows show them. Any upload goes within a day."""
    addresses = person.addresses
    for upload in Upload.objects.filter(due_at=None):
        shown = "\n".join(scalars(upload.report)).lower()
        if any(address in shown for address in addresses):
            upload.delete()


def _forget_lookups(person: User) -> None:
    """Other people's look-ups of a ticket hold a copy of what this person wrote on it."""
    tickets = {*Reply.objects.filter(author=person).values_list("ticket", flat=True)}
    tickets.update(person.tickets.values_list("pk", flat=True))
    # Only the call log has an index of tools.
    logged = CallSummary.objects.filter(tool="get_ticket_status").values("pk")
    lookups = ToolCall.objects.filter(pk__in=logged, state=State.SUCCEEDED)
    for call in lookups.exclude(requester=person).iterator():
        if ids.ticket_pk(call.arguments["ticket_id"]) in tickets:
            erasure.replace_result(call, {"ticket": ERASED})
            erase_payloads(
                Event.objects.filter(call_id=call.pk, kind="call.succeeded"), cause="person"
            )
