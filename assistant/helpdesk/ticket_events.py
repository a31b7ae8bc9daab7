"""Telling open pages and the audit record what happened to a ticket."""

from typing import Any

from assistant.calls import wake
from assistant.helpdesk.models import Ticket
from project.accounts.models import User
from project.audit.record import record
from project.runtime import live


def announce(ticket: Ticket) -> None:
    """Tell the open pages of staff and of the requester."""
    live.publish_on_commit(live.SUPERVISORS, "tickets")
    live.publish_on_commit(live.user_topic(ticket.requester_id), "tickets")
    if ticket.conversation:
        wake.pages(ticket.conversation)


def record_event(ticket: Ticket, kind: str, *, actor: User | None, **details: Any) -> None:
    record(
        kind,
        actor=actor,
        subject=ticket.requester,
        conversation_id=ticket.conversation_id,
        ticket=str(ticket),
        **details,
    )
