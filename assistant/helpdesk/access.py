"""Who sees what. Tools use the `own_` functions, so that staff who chat see no more there."""

from django.conf import settings
from django.db.models import Prefetch, Q, QuerySet

from assistant.attachments import sending
from assistant.helpdesk.models import Order, OutboxMessage, Refund, Reply, Ticket, Upload
from assistant.helpdesk.models.orders import Refunds
from assistant.models import Attachment
from project.accounts.customers import tenants_of
from project.accounts.models import User


def own_orders(user: User) -> QuerySet[Order]:
    return Order.objects.filter(tenant__in=tenants_of(user))


def own_tickets(user: User) -> QuerySet[Ticket]:
    # With a subquery under OR, PostgreSQL would read every ticket.
    tenants = list(tenants_of(user).values_list("pk", flat=True))
    return Ticket.objects.filter(Q(tenant__in=tenants) | Q(tenant=None, requester=user))


def tickets(user: User) -> QuerySet[Ticket]:
    return Ticket.objects.all() if is_desk_staff(user) else own_tickets(user)


def waiting_tickets(user: User) -> QuerySet[Ticket]:
    return tickets(user).filter(status=Ticket.Status.OPEN)


def replies(ticket: Ticket) -> QuerySet[Reply]:
    """Whoever sees a ticket sees them all, with their `files`."""
    listed = Prefetch("files", sending.listed())
    return ticket.replies.select_related("author").prefetch_related(listed)


def files(ticket: Ticket) -> QuerySet[Attachment]:
    return sending.listed().filter(replies__ticket=ticket)


def title(user: User, ticket: Ticket) -> str:
    """A conversation's title says more than a handover's subject, for those who may read it."""
    chat = ticket.conversation if ticket.is_handover else None
    if chat and (chat.owner_id == user.pk or (chat.is_handed_over and is_desk_staff(user))):
        return chat.title
    return ticket.subject


def author_name(user: User, reply: Reply) -> str:
    """Customers know staff by their first names alone."""
    if not reply.author:
        return ""
    is_private = reply.is_from_staff and not is_desk_staff(user)
    return reply.author.first_name if is_private else str(reply.author)


def has_refunds() -> bool:
    """Those that were approved before the part was switched off are still to be paid."""
    return "refunds" in settings.SAYSO_HELPDESK or Refund.objects.exists()


def refunds(user: User) -> Refunds:
    return Refund.objects.all() if is_desk_staff(user) else Refund.objects.none()


def outbox(user: User) -> QuerySet[OutboxMessage]:
    return OutboxMessage.objects.all() if is_desk_staff(user) else OutboxMessage.objects.none()


def uploads(user: User) -> QuerySet[Upload]:
    return Upload.objects.filter(author=user) if may_import(user) else Upload.objects.none()


def is_desk_staff(user: User) -> bool:
    """Whether they may read the help desk's lists."""
    return user.is_supervisor or user.reads_everything


def works_the_desk(user: User) -> bool:
    """Whether they may answer tickets and mark refunds paid."""
    return is_desk_staff(user) and not user.is_auditor


def may_write_on(user: User, ticket: Ticket) -> bool:
    return works_the_desk(user) or (ticket.requester_id == user.pk and not user.is_auditor)


def may_import(user: User) -> bool:
    has_records = bool({"orders", "articles"} & set(settings.SAYSO_HELPDESK))
    return has_records and user.may("helpdesk.import_records")
