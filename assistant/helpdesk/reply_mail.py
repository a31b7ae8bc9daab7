"""Staff replies by email: after their commit, and again until a mail server takes them."""

import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.crypto import salted_hmac

from assistant.helpdesk import mail
from assistant.helpdesk.actions.tickets import announce, record_event
from assistant.helpdesk.models import Reply
from project import localisation

logger = logging.getLogger(__name__)

BATCH = 20
# The pause doubles from a minute, so the tries span about a day and a half.
MAX_ATTEMPTS = 12


def send_due() -> None:
    due = Reply.objects.filter(mail_due_at__lte=timezone.now()).order_by("mail_due_at")
    for reply in due.select_related("ticket__requester", "author")[:BATCH]:
        # Setting the next try claims this one, and makes up for a crash in the middle of it.
        next_try = timezone.now() + timedelta(minutes=2**reply.mail_attempts)
        unclaimed = Reply.objects.filter(pk=reply.pk, mail_due_at=reply.mail_due_at)
        if unclaimed.update(mail_due_at=next_try, mail_attempts=F("mail_attempts") + 1):
            _try(reply)


def _try(reply: Reply) -> None:
    ticket = reply.ticket
    to = mail.address_of(ticket.requester)
    if not (to and mail.is_available()):
        _finish(reply, "ticket.reply_not_mailed")
        return
    link = settings.SAYSO_PUBLIC_URL and settings.SAYSO_PUBLIC_URL + ticket.get_absolute_url()
    with localisation.writing_to(ticket.requester):
        body = render_to_string("helpdesk/reply_mail.txt", {"reply": reply, "link": link})
    try:
        mail.send(
            to=to,
            subject=f"[{ticket}] {ticket.subject}",
            body=body,
            # The same on every try, so that a mailbox drops a second copy.
            key=salted_hmac("reply", str(reply.pk), algorithm="sha256").hexdigest()[:32],
            user=ticket.requester,
        )
    except (mail.NotSentError, OSError, ValueError) as error:
        logger.warning("A reply on %s was not emailed: %s", ticket, type(error).__name__)
        if reply.mail_attempts + 1 >= MAX_ATTEMPTS:
            _finish(reply, "ticket.reply_not_mailed")
    else:
        _finish(reply, "ticket.reply_mailed", mailed_at=timezone.now())


@transaction.atomic(durable=True)
def _finish(reply: Reply, kind: str, **fields: Any) -> None:
    Reply.objects.filter(pk=reply.pk).update(mail_due_at=None, **fields)
    record_event(reply.ticket, kind, actor=None)
    announce(reply.ticket)
