from decimal import Decimal, InvalidOperation

from django import template

from assistant.tools.tool import Json
from project.core import money

register = template.Library()


@register.filter
def in_currency(amount: object, facts: Json | None) -> str:
    """A call that was refused has no facts, so its currency is not known."""
    currency = (facts or {}).get("currency")
    try:
        return money.written(Decimal(str(amount)), currency) if currency else str(amount)
    except InvalidOperation:
        return str(amount)
