from django import template
from django.conf import settings

from assistant.helpdesk import access
from project.accounts.models import User

register = template.Library()
register.filter(access.is_desk_staff)
register.filter(access.may_import)


@register.simple_tag
def has_outbox() -> bool:
    return settings.SAYSO_DEMO and not settings.SAYSO_SENDS_MAIL


@register.filter
def waiting_tickets(user: User) -> int:
    return access.waiting_tickets(user).count()


@register.filter
def unpaid_refunds(user: User) -> int:
    return access.refunds(user).owed().count()
