"""Reaching a person. These are people's own acts, so they need neither the model nor approval."""

from collections.abc import Collection
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from assistant.attachments import sending
from assistant.helpdesk import access, mail, staff_reply_mail
from assistant.helpdesk.models import Reply, Ticket
from assistant.helpdesk.ticket_events import announce, record_event
from assistant.helpdesk.ticket_news import Topic, tell_supervisors
from assistant.loop import transcript
from assistant.models import Conversation, Entry
from project.accounts import rates
from project.accounts.models import User
from project.core.errors import ConflictError, ForbiddenError, InvalidError, LimitError
from project.core.text import storable
from project.runtime.models import Message

MAX_REPLY_LENGTH = 20_000
REMINDED_AT_ONCE = 200


def hand_over(conversation: Conversation, *, actor: User) -> Ticket:
    """Open the conversation's one ticket, or put it back in the inbox."""
    if conversation.owner_id != actor.pk or actor.is_auditor:
        raise ForbiddenError(_("Only its owner can hand a conversation over."))
    if actor.is_stranger:
        raise ForbiddenError(_("To pass you to a person, we need an address that they can answer."))
    with rates.recording_limits(actor, partial(transcript.record_event, conversation)):
        return _hand_over(conversation, actor)


def reply(
    ticket: Ticket,
    text: str,
    *,
    actor: User,
    key: UUID | None = None,
    attachments: Collection[UUID] = (),
) -> Reply:
    """Write on a ticket, as its requester or as staff. A key sent again stores nothing new."""
    if not access.may_write_on(actor, ticket):
        raise ForbiddenError(_("Only its requester and staff can write on a ticket."))
    text = storable(text).replace("\r\n", "\n").strip()
    if not (text or attachments) or len(text) > MAX_REPLY_LENGTH:
        message = _("Write a message of up to %(most)s characters.")
        raise InvalidError(message % {"most": intcomma(MAX_REPLY_LENGTH)})
    with rates.recording_limits(actor, partial(record_event, ticket)):
        return _reply(ticket, text, actor, key, attachments)


@transaction.atomic(durable=True)
def close(ticket: Ticket, *, actor: User) -> None:
    if not access.may_write_on(actor, ticket):
        raise ForbiddenError(_("Only its requester and staff can close a ticket."))
    locked = _lock(ticket)
    if locked.status != Ticket.Status.CLOSED:
        _set_status(locked, Ticket.Status.CLOSED)
        if conversation := locked.conversation:
            if locked.is_handover and conversation.is_handed_over:
                conversation.is_handed_over, conversation.handover_ended_at = False, timezone.now()
            # It is news to its owner, unless they closed it themselves.
            transcript.save(conversation, shows=actor.pk != conversation.owner_id)
        record_event(locked, "ticket.closed", actor=actor)
        announce(locked)


def remind() -> None:
    """Once for each wait that has gone on too long."""
    before = timezone.now() - timedelta(seconds=settings.SAYSO_REMINDER_SECONDS)
    due = Ticket.objects.filter(
        status=Ticket.Status.OPEN, status_since__lte=before, is_reminded=False
    )
    for ticket in due.select_related("requester").order_by("status_since")[:REMINDED_AT_ONCE]:
        with transaction.atomic(durable=True):
            # Another worker, or an answer, may have come first.
            if due.filter(pk=ticket.pk).update(is_reminded=True):
                record_event(ticket, "ticket.reminded", actor=None)
                tell_supervisors(ticket, Topic.REMINDER)


@transaction.atomic(durable=True)
def _hand_over(conversation: Conversation, actor: User) -> Ticket:
    locked = transcript.lock(conversation)
    ticket = Ticket.objects.filter(conversation=locked, is_handover=True).first()
    if ticket and ticket.status == Ticket.Status.OPEN and locked.is_handed_over:
        return ticket
    actor.lock()
    waiting = actor.tickets.filter(is_handover=True, status=Ticket.Status.OPEN)
    if waiting.count() >= settings.SAYSO_MAX_OPEN_REQUESTS:
        raise LimitError(
            gettext_noop("Many of your conversations already wait for a person. Use one of them.")
        )
    rates.check_events(actor, "ticket.handed_over")
    if ticket:
        _set_status(ticket, Ticket.Status.OPEN)
    else:
        # Not the conversation's title: colleagues see a tenant's tickets, but not its chats.
        ticket = actor.tickets.create(
            tenant_id=actor.tenant_id,
            conversation=locked,
            is_handover=True,
            subject=_("Talk to a person"),
        )
    locked.is_handed_over, locked.title = True, locked.title or ticket.subject
    locked.is_solved = None
    transcript.save(locked)
    record_event(ticket, "ticket.handed_over", actor=actor)
    tell_supervisors(ticket, Topic.HANDED_OVER)
    announce(ticket)
    return ticket


@transaction.atomic(durable=True)
def _reply(
    ticket: Ticket, text: str, actor: User, key: UUID | None, attachments: Collection[UUID]
) -> Reply:
    locked = _lock(ticket)
    if key and (earlier := locked.replies.filter(author=actor, key=key).first()):
        if earlier.text != text or not sending.are_same(earlier.files.only("pk"), attachments):
            raise ConflictError(_("That idempotency key was used for another message."))
        return earlier
    rates.check_messages(actor, Reply)
    files, entry = sending.unsent(attachments, actor=actor), None

    is_from_staff = actor.pk != locked.requester_id
    is_mailed = is_from_staff and mail.address_of(locked.requester)
    made = locked.replies.create(
        author=actor,
        is_from_staff=is_from_staff,
        text=text,
        key=key,
        mail=Reply.Mail.WAITING if is_mailed else "",
    )
    if is_mailed:
        Message.objects.create(
            kind=staff_reply_mail.KIND.name, recipient=locked.requester, details={"reply": made.pk}
        )
    _set_status(locked, Ticket.Status.ANSWERED if is_from_staff else Ticket.Status.OPEN)
    if conversation := locked.conversation:
        # Straight into the transcript: the inbox is for what the model must answer.
        kind = Entry.Kind.STAFF if is_from_staff else Entry.Kind.TO_STAFF
        entry = transcript.append(
            conversation, kind, author=actor, text=text, has_files=bool(files)
        )
        # Staff can reopen a ticket, but only its owner reopens the conversation to them.
        conversation.is_handed_over |= locked.is_handover and not is_from_staff
        transcript.save(conversation)
    made.files.add(*files)
    sending.bind(files, entry)
    record_event(
        locked, "ticket.replied", actor=actor, characters=len(text), **sending.audited(files)
    )
    if not is_from_staff:
        tell_supervisors(locked, Topic.REPLIED)
    announce(locked)
    return made


def _lock(ticket: Ticket) -> Ticket:
    """The conversation first, in the order that everything else takes its locks."""
    conversation = ticket.conversation and transcript.lock(ticket.conversation)
    locked = Ticket.objects.select_for_update(no_key=True).get(pk=ticket.pk)
    locked.conversation = conversation
    return locked


def _set_status(ticket: Ticket, status: Ticket.Status) -> None:
    if ticket.status != status:
        ticket.status, ticket.status_since = status, timezone.now()
        ticket.is_reminded = False
        ticket.save(update_fields=["status", "status_since", "is_reminded"])
