"""Who sees what. Tools use the `own_` functions, so that staff who chat see no more there."""

from django.db.models import Q, QuerySet

from assistant.helpdesk.models import Order, Ticket
from project.accounts.customers import tenants_of
from project.accounts.models import User


def own_orders(user: User) -> QuerySet[Order]:
    return Order.objects.filter(tenant__in=tenants_of(user))


def own_tickets(user: User) -> QuerySet[Ticket]:
    return Ticket.objects.filter(Q(tenant__in=tenants_of(user)) | Q(tenant=None, requester=user))
