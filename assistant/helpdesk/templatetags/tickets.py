from django import template

from assistant.chat.presenters.cards import Card
from assistant.helpdesk import access, ids
from assistant.helpdesk.models import Ticket

register = template.Library()
register.filter("ticket_title", access.title)
register.filter(access.author_name)


@register.filter
def named_ticket(card: Card) -> Ticket | None:
    """The ticket in a card's result, if whoever sees the card may open it."""
    if card.call.tool not in ("create_ticket", "get_ticket_status"):
        return None
    number = (card.call.result_for(card.viewer) or {}).get("ticket_id", "")
    pk = ids.ticket_pk(number)
    return access.tickets(card.viewer).filter(pk=pk).first() if pk else None
