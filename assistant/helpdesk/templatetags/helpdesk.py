from decimal import Decimal, InvalidOperation

from django import template
from django.conf import settings

from assistant.chat.presenters.cards import Card
from assistant.helpdesk import access, ids
from assistant.helpdesk.models import Ticket
from assistant.tools.tool import Json
from project.accounts.models import User
from project.core import money

register = template.Library()
register.filter(access.is_desk_staff)
register.filter(access.may_import)
register.filter(access.author_name)
register.filter("ticket_title", access.title)


@register.simple_tag
def has_outbox() -> bool:
    return settings.SAYSO_DEMO and not settings.SAYSO_SENDS_MAIL


@register.filter
def waiting_tickets(user: User) -> int:
    return access.waiting_tickets(user).count()


@register.filter
def unpaid_refunds(user: User) -> int:
    return access.refunds(user).owed().count()


@register.filter
def named_ticket(card: Card) -> Ticket | None:
    """The ticket in a card's result, if whoever sees the card may open it."""
    if card.call.tool not in ("create_ticket", "get_ticket_status"):
        return None
    number = (card.call.result_for(card.viewer) or {}).get("ticket_id", "")
    pk = ids.ticket_pk(number)
    return access.tickets(card.viewer).filter(pk=pk).first() if pk else None


@register.filter
def in_currency(amount: object, facts: Json | None) -> str:
    """A call that was refused has no facts, so its currency is not known."""
    currency = (facts or {}).get("currency")
    try:
        return money.written(Decimal(str(amount)), currency) if currency else str(amount)
    except InvalidOperation:
        return str(amount)
