"""Staff replies by email, through the outbox."""

from django.conf import settings
from django.db import transaction
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from assistant.helpdesk import mail, ticket_events
from assistant.helpdesk.models import Reply
from project.runtime import outbox
from project.runtime.models import Message
from project.web import localisation


def _send(messages: list[Message]) -> None:
    if not (reply := _unsent(messages[0])):
        return
    ticket = reply.ticket
    if not (to := mail.address_of(ticket.requester)):
        _finish(reply, Reply.Mail.FAILED)
        return
    link = settings.SAYSO_PUBLIC_URL and settings.SAYSO_PUBLIC_URL + ticket.get_absolute_url()
    with localisation.writing_to(ticket.requester):
        body = render_to_string("assistant/helpdesk/reply_mail.txt", {"reply": reply, "link": link})
    mail.send(
        to=to,
        subject=f"[{ticket}] {ticket.subject}",
        body=body,
        # The same on every try, so that a mailbox drops a second copy.
        key=salted_hmac("reply", str(reply.pk), algorithm="sha256").hexdigest()[:32],
        user=ticket.requester,
    )
    _finish(reply, Reply.Mail.SENT)


def _give_up(message: Message) -> None:
    if reply := _unsent(message):
        _finish(reply, Reply.Mail.FAILED)


def _unsent(message: Message) -> Reply | None:
    unsent = Reply.objects.filter(mail__in=[Reply.Mail.WAITING, Reply.Mail.FAILED])
    return unsent.filter(pk=message.details["reply"]).first()


@transaction.atomic
def _finish(reply: Reply, outcome: Reply.Mail) -> None:
    is_sent = outcome == Reply.Mail.SENT
    Reply.objects.filter(pk=reply.pk).update(
        mail=outcome, mailed_at=timezone.now() if is_sent else None
    )
    kind = "ticket.reply_mailed" if is_sent else "ticket.reply_not_mailed"
    ticket_events.record_event(reply.ticket, kind, actor=None)
    ticket_events.announce(reply.ticket)


KIND = outbox.Kind(
    name="ticket_reply",
    label=_("Ticket reply"),
    send=_send,
    # Twelve tries, over about a day and a half.
    pauses=[2**number for number in range(11)],
    give_up=_give_up,
)
