"""The inbox, and one ticket as staff or its customer see it."""

from uuid import UUID

from django.db.models import OuterRef, Subquery
from django.db.models.functions import Left
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from django_htmx.http import trigger_client_event

from assistant.chat import access as chat_access
from assistant.chat import actions as chat_actions
from assistant.chat.views.changes import change
from assistant.helpdesk import access, ids
from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Reply, Ticket
from assistant.helpdesk.views.shared import desk_list, private
from project.accounts.request_types import SignedInRequest
from project.core.errors import InvalidError


@require_safe
@private
def inbox(request: SignedInRequest) -> HttpResponse:
    asked = request.GET.get("status")
    status = asked if asked in Ticket.Status.values else Ticket.Status.OPEN
    latest = Reply.objects.filter(ticket=OuterRef("pk")).order_by("-pk")
    rows = (
        access.tickets(request.user)
        .filter(status=status)
        .select_related("requester", "tenant", "conversation")
        .annotate(latest_reply=Subquery(latest.values_list(Left("text", 200))[:1]))
        # Whoever has waited longest comes first.
        .order_by("status_since" if status == Ticket.Status.OPEN else "-status_since", "pk")
    )
    context = {
        "page": desk_list(request, rows),
        "status": status,
        "statuses": Ticket.Status.choices,
    }
    return render(request, "assistant/helpdesk/inbox.html", context)


@require_safe
@private
def waiting_count(request: SignedInRequest) -> HttpResponse:
    return HttpResponse(str(access.waiting_tickets(request.user).count() or ""))


@require_safe
@private
def ticket(request: SignedInRequest, ticket_id: str) -> HttpResponse:
    user, found = request.user, _ticket(request, ticket_id)
    conversation = chat_access.read(user, tickets=found)
    context = {
        "ticket": found,
        "replies": found.replies.select_related("author"),
        "is_staff": access.is_desk_staff(user),
        "may_write": access.may_write_on(user, found),
        "conversation": conversation,
    }
    if request.headers.get("HX-Target") == "thread":
        return render(request, "assistant/helpdesk/_thread.html", context)
    if conversation:
        chat_actions.note_opened(conversation, actor=user)
    return render(request, "assistant/helpdesk/ticket.html", context)


@change
def reply(request: SignedInRequest, ticket_id: str) -> HttpResponse:
    found = _ticket(request, ticket_id)
    try:
        key = UUID(given) if (given := request.POST.get("key")) else None
    except ValueError as error:
        raise InvalidError(_("The key must be a UUID.")) from error
    tickets.reply(found, request.POST.get("text", ""), actor=request.user, key=key)
    return trigger_client_event(HttpResponse(status=204), "announce", {"text": _("Sent.")})


@change
def close(request: SignedInRequest, ticket_id: str) -> HttpResponse:
    tickets.close(_ticket(request, ticket_id), actor=request.user)
    return trigger_client_event(HttpResponse(status=204), "toast", {"text": _("Ticket closed.")})


def _ticket(request: SignedInRequest, ticket_id: str) -> Ticket:
    return get_object_or_404(access.tickets(request.user), pk=ids.ticket_pk(ticket_id))
