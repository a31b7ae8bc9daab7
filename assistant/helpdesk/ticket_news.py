"""Telling supervisors that a ticket waits for them: its number and a link, and none of its text."""

from functools import partial
from typing import Any

from django.conf import settings
from django.db.models import QuerySet, TextChoices
from django.utils.translation import gettext_lazy as _

from assistant.helpdesk.models import Ticket
from assistant.helpdesk.ticket_events import record_event
from project.accounts.models import User, supervisors
from project.notifications import enqueue
from project.notifications.news import News


class Topic(TextChoices):
    NEW = "ticket.created", _("New ticket")
    HANDED_OVER = "ticket.handed_over", _("Someone asks for a person")
    REPLIED = "ticket.customer_replied", _("A customer replied")
    REMINDER = "ticket.reminded", _("Still waiting for an answer")


def tell_supervisors(ticket: Ticket, topic: Topic) -> None:
    enqueue.news({TicketNews.key: str(ticket.pk), "topic": topic}, partial(_recipients, ticket))


def _recipients(ticket: Ticket) -> QuerySet[User]:
    return supervisors().exclude(pk=ticket.requester_id).exclude(email="")


class TicketNews(News[Ticket]):
    key = "ticket"
    list_page = "helpdesk:inbox"

    @classmethod
    def rows(cls) -> QuerySet[Ticket]:
        return Ticket.objects.all()

    def is_fresh(self) -> bool:
        ticket, person = self.about, self.message.recipient_id
        if person and not _recipients(ticket).filter(pk=person).exists():
            return False
        # If it has been answered and has come back since, that is news of its own.
        return (
            ticket.status == Ticket.Status.OPEN and ticket.status_since <= self.message.created_at
        )

    def text(self) -> str:
        return f"{Topic(self.topic).label}: {self.about}"

    def path(self) -> str:
        return self.about.get_absolute_url()

    def data(self) -> dict[str, Any]:
        return {"ticket_id": str(self.about), "url": settings.SAYSO_PUBLIC_URL + self.path()}

    def record(self, kind: str, **details: Any) -> None:
        record_event(self.about, kind, actor=None, **details)
