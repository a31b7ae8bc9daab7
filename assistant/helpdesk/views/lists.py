"""Refunds to pay, and the demo's outbox."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from assistant.helpdesk import access
from assistant.helpdesk.actions.refunds import mark_paid
from assistant.helpdesk.views.shared import desk_list, private
from project.accounts.request_types import SignedInRequest
from project.core.errors import ActionError


@require_safe
@private
def refunds(request: SignedInRequest) -> HttpResponse:
    shows_paid = request.GET.get("status") == "paid"
    rows = access.refunds(request.user).filter(paid_at__isnull=not shows_paid)
    rows = rows.select_related("order__tenant", "paid_by")
    context = {
        "page": desk_list(request, rows.order_by("-paid_at" if shows_paid else "pk")),
        "shows_paid": shows_paid,
        "may_pay": access.works_the_desk(request.user),
    }
    return render(request, "assistant/helpdesk/refunds.html", context)


@require_POST
@private
def pay(request: SignedInRequest, pk: int) -> HttpResponse:
    refund = get_object_or_404(access.refunds(request.user), pk=pk)
    try:
        mark_paid(refund, actor=request.user)
    except ActionError as error:
        messages.error(request, error.message)
    else:
        paid = _("%(refund)s for %(order)s is marked paid.")
        messages.success(request, paid % {"refund": refund, "order": refund.order})
    return redirect("helpdesk:refunds")


@require_safe
@private
def outbox(request: SignedInRequest) -> HttpResponse:
    page = desk_list(request, access.outbox(request.user))
    return render(request, "assistant/helpdesk/outbox.html", {"page": page})
