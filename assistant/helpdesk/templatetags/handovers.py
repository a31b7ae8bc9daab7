"""The tickets and the offer of a person at the foot of a chat."""

from datetime import UTC, datetime
from typing import Any

from django import template
from django.db.models import Count, Max, Q, QuerySet

from assistant.chat.presenters.transcripts import Transcript
from assistant.helpdesk.models import Ticket
from assistant.helpdesk.tools.handover import offer_a_person
from assistant.models import Entry, ToolCall
from assistant.models.calls import State
from project.core.statements import prepared

register = template.Library()

# What leaves a person stuck, and so is followed by the offer of a person.
STUCK_NOTICES = [Entry.Notice.FAILED, Entry.Notice.LIMIT, Entry.Notice.REPEATED]
STUCK_STATES = [State.REJECTED, State.EXPIRED]
STUCK_ERRORS = ["permission_denied", "denied", "no_approvers", "limit_reached"]


@register.inclusion_tag("assistant/helpdesk/chat/_tickets.html")
def people_in_chat(transcript: Transcript) -> dict[str, Any]:
    """The tickets that the owner can write on from this chat, or else the offer of one."""
    tickets = _talked_on(transcript.conversation.pk)
    is_with_staff = any(t.is_handover and t.status != Ticket.Status.CLOSED for t in tickets)
    asked = [entry.created_at for entry, _cards in transcript.rows if entry.kind == Entry.Kind.USER]
    asked_at = max(asked, default=datetime.min.replace(tzinfo=UTC))
    # Whatever came before staff last dealt with them has been dealt with.
    since = max([asked_at, *(t.status_since for t in tickets if t.is_handover)])
    return {
        "conversation": transcript.conversation,
        "tickets": [
            t for t in tickets if t.status != Ticket.Status.CLOSED or t.status_since > asked_at
        ],
        "offers_a_person": not is_with_staff and _is_stuck(transcript, since),
    }


@prepared
def _talked_on(conversation_id: Any) -> QuerySet[Ticket]:
    from_staff = Max("replies__created_at", filter=Q(replies__is_from_staff=True))
    own = Ticket.objects.filter(conversation=conversation_id)
    counted = own.annotate(staff_wrote_at=from_staff, reply_count=Count("replies"))
    return counted.filter(Q(is_handover=True) | Q(reply_count__gt=0)).order_by("is_handover", "pk")


def _is_stuck(transcript: Transcript, since: datetime) -> bool:
    """Whether something has gone against the user since then, or the model offers a person."""
    if transcript.conversation.is_solved is False:
        return True
    entries = [entry for entry, _cards in transcript.rows]
    return any(e.notice in STUCK_NOTICES and e.created_at >= since for e in entries) or any(
        call.ended_at and call.ended_at >= since and _went_against(call)
        for call in transcript.calls
    )


def _went_against(call: ToolCall) -> bool:
    if call.tool == offer_a_person.name:
        return True
    return call.state in STUCK_STATES or bool(call.error and call.error["code"] in STUCK_ERRORS)
