"""The list of refunds, and what staff do with one."""

from collections.abc import Callable

from django.conf import settings
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from assistant.helpdesk import access
from assistant.helpdesk.actions.refunds import mark_paid, take_over
from assistant.helpdesk.views.shared import desk_list, private
from project.accounts.request_types import SignedInRequest
from project.core.errors import ActionError


@require_safe
@private
def refunds(request: SignedInRequest) -> HttpResponse:
    if not access.has_refunds():
        raise Http404
    status, rows = request.GET.get("status"), access.refunds(request.user)
    failed = rows.filter(failed_at__isnull=False)
    if status == "paid":
        rows = rows.exclude(paid_at=None).order_by("-paid_at")
    elif status == "failed":
        later = rows.filter(order=OuterRef("order"), pk__gt=OuterRef("pk"), failed_at=None)
        rows = failed.annotate(has_a_later_one=Exists(later)).order_by("-failed_at")
    else:
        status, rows = "", rows.owed()
    context = {
        "page": desk_list(request, rows.select_related("order__tenant", "paid_by", "transfer")),
        "status": status,
        "has_stripe": bool(settings.SAYSO_STRIPE_KEY),
        "failures": failed.count(),
        "may_pay": access.works_the_desk(request.user),
    }
    return render(request, "assistant/helpdesk/refunds.html", context)


@require_POST
@private
def pay(request: SignedInRequest, pk: int) -> HttpResponse:
    return _act(request, pk, mark_paid, _("%(refund)s for %(order)s is marked paid."))


@require_POST
@private
def pay_by_hand(request: SignedInRequest, pk: int) -> HttpResponse:
    return _act(request, pk, take_over, _("%(refund)s for %(order)s is now yours to pay."))


def _act(request: SignedInRequest, pk: int, act: Callable[..., object], done: str) -> HttpResponse:
    refund = get_object_or_404(access.refunds(request.user), pk=pk)
    try:
        act(refund, actor=request.user)
    except ActionError as error:
        messages.error(request, error.message)
    else:
        messages.success(request, done % {"refund": refund, "order": refund.order})
    return redirect("helpdesk:refunds")
