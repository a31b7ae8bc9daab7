from datetime import UTC, datetime
from typing import Any

from django import template
from django.conf import settings
from django.db.models import Exists, OuterRef, Q

from assistant.chat.presenters.transcripts import Transcript
from assistant.helpdesk import access
from assistant.helpdesk.models import Reply, Ticket
from assistant.models import Entry, ToolCall
from assistant.models.calls import State
from project.accounts.models import User

register = template.Library()
register.filter(access.is_desk_staff)
register.filter(access.may_import)

# What leaves a person stuck, and so is followed by the offer of a person.
STUCK_NOTICES = [Entry.Notice.FAILED, Entry.Notice.LIMIT, Entry.Notice.REPEATED]
STUCK_STATES = [State.REJECTED, State.EXPIRED]
STUCK_ERRORS = ["permission_denied", "denied", "no_approvers", "limit_reached"]


@register.simple_tag
def currency() -> str:
    return settings.SAYSO_CURRENCY


@register.simple_tag
def has_outbox() -> bool:
    return settings.SAYSO_DEMO and not settings.SAYSO_SENDS_MAIL


@register.filter
def waiting_tickets(user: User) -> int:
    return access.waiting_tickets(user).count()


@register.filter
def unpaid_refunds(user: User) -> int:
    return access.refunds(user).filter(paid_at=None).count()


@register.inclusion_tag("assistant/helpdesk/chat/_tickets.html")
def people_in_chat(transcript: Transcript) -> dict[str, Any]:
    """The tickets that the owner can write on from this chat, or else the offer of one."""
    has_replies = Exists(Reply.objects.filter(ticket=OuterRef("pk")))
    own = Ticket.objects.filter(Q(is_handover=True) | Q(has_replies))
    tickets = list(own.filter(conversation=transcript.conversation).order_by("pk"))
    is_with_staff = any(t.is_handover and t.status != Ticket.Status.CLOSED for t in tickets)
    return {
        "conversation": transcript.conversation,
        "tickets": tickets,
        "offers_a_person": not is_with_staff and _is_stuck(transcript),
    }


def _is_stuck(transcript: Transcript) -> bool:
    """Whether something has gone against the user since they last wrote."""
    entries = [entry for entry, _cards in transcript.rows]
    asked = [entry.created_at for entry in entries if entry.kind == Entry.Kind.USER]
    since = max(asked, default=datetime.min.replace(tzinfo=UTC))
    return any(e.notice in STUCK_NOTICES and e.created_at >= since for e in entries) or any(
        call.ended_at and call.ended_at >= since and _went_against(call)
        for call in transcript.calls
    )


def _went_against(call: ToolCall) -> bool:
    return call.state in STUCK_STATES or bool(call.error and call.error["code"] in STUCK_ERRORS)
