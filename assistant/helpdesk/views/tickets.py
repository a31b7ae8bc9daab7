"""The inbox, a customer's list, and one ticket as staff or its customer see it."""

from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Left
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from django_htmx.http import trigger_client_event

from assistant.attachments import serving
from assistant.chat import access as chat_access
from assistant.chat import forms
from assistant.chat.actions import note_visit
from assistant.chat.views.changes import change
from assistant.helpdesk import access, ids, mail
from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Reply, Ticket
from assistant.helpdesk.views.shared import desk_list, paged, private
from project.accounts.models import User
from project.accounts.request_types import SignedInRequest
from project.core.errors import InvalidError


@require_safe
@private
def inbox(request: SignedInRequest) -> HttpResponse:
    asked = request.GET.get("status")
    status = asked if asked in Ticket.Status.values else Ticket.Status.OPEN
    # Whoever has waited longest comes first.
    order = "status_since" if status == Ticket.Status.OPEN else "-status_since"
    rows = _listed(access.tickets(request.user).filter(status=status)).order_by(order, "pk")
    context = {
        "page": desk_list(request, rows),
        "status": status,
        "statuses": Ticket.Status.choices,
    }
    return render(request, "assistant/helpdesk/inbox.html", context)


@require_safe
@private
def own(request: SignedInRequest) -> HttpResponse:
    is_closed = Q(status=Ticket.Status.CLOSED)
    rows = _listed(access.own_tickets(request.user)).alias(is_closed=is_closed)
    page = paged(request, rows.order_by("is_closed", "-status_since", "-pk"))
    return render(request, "assistant/helpdesk/own_tickets.html", {"page": page})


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
        "replies": access.replies(found),
        "is_staff": access.is_desk_staff(user),
        "may_write": access.may_write_on(user, found),
        "conversation": conversation,
    }
    target = request.headers.get("HX-Target")
    if target == "thread":
        return render(request, "assistant/helpdesk/_thread.html", context)
    if conversation:
        note_visit(conversation, user, is_refresh=target == "conversation")
    if target == "conversation":
        return render(request, "assistant/helpdesk/_conversation.html", context)
    colleagues = User.objects.filter(tenant=found.tenant_id).exclude(pk=found.requester_id)
    context |= {
        "has_colleagues": found.tenant_id and colleagues.exists(),
        "is_mailed": mail.address_of(found.requester),
    }
    return render(request, "assistant/helpdesk/ticket.html", context)


@require_safe
@private
def file(request: SignedInRequest, ticket_id: str, pk: UUID) -> HttpResponse:
    found = get_object_or_404(access.files(_ticket(request, ticket_id)), pk=pk)
    return serving.response(found, is_small="small" in request.GET)


@change
def reply(request: SignedInRequest, ticket_id: str) -> HttpResponse:
    found = _ticket(request, ticket_id)
    try:
        key = UUID(given) if (given := request.POST.get("key")) else None
    except ValueError as error:
        raise InvalidError(_("The key must be a UUID.")) from error
    text, files = request.POST.get("text", ""), forms.attachments(request)
    tickets.reply(found, text, actor=request.user, key=key, attachments=files)
    return trigger_client_event(HttpResponse(status=204), "announce", {"text": _("Sent.")})


@change
def close(request: SignedInRequest, ticket_id: str) -> HttpResponse:
    tickets.close(_ticket(request, ticket_id), actor=request.user)
    return trigger_client_event(HttpResponse(status=204), "toast", {"text": _("Ticket closed.")})


def _ticket(request: SignedInRequest, ticket_id: str) -> Ticket:
    return get_object_or_404(access.tickets(request.user), pk=ids.ticket_pk(ticket_id))


def _listed(rows: QuerySet[Ticket]) -> QuerySet[Ticket]:
    latest = Reply.objects.filter(ticket=OuterRef("pk")).order_by("-pk")
    gist = Subquery(latest.values_list(Left("text", 200))[:1])
    return rows.select_related("requester", "conversation").annotate(latest_reply=gist)
