"""The lists, and the count and stop switch that every staff page carries."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from approvals import access
from approvals.actions import bulk, write_pause
from approvals.models import WritePause
from approvals.queue import lists, people_shown
from approvals.queue.forms import decisions
from approvals.queue.forms.filters import FilterForm
from approvals.queue.lists import PAGE_SIZE, Cursor, Tab
from approvals.queue.views.common import posted, staff_page, visible
from project.accounts.request_types import SignedInRequest

# Decided rows stay on an open page, so it grows. At this many it asks to be refreshed.
MOST_ROWS = 100


@staff_page
def queue(request: SignedInRequest) -> HttpResponse:
    return render(request, "approvals/queue/queue.html", _list(request, shown=[]))


@staff_page
def rows(request: SignedInRequest) -> HttpResponse:
    """The list again, for a page that is showing the rows named in `shown`."""
    shown = decisions.ids(request.GET.getlist("shown")[:MOST_ROWS])
    return render(request, "approvals/queue/queue_live.html", _list(request, shown))


@never_cache
@login_required
@require_safe
def status(request: SignedInRequest) -> HttpResponse:
    if not access.hears_of_pauses(request.user):
        raise Http404
    if people_shown.has_lost_one(request.GET.get("people", "")):
        messages.info(request, _("That page was closed, because someone on it was erased."))
        return HttpResponseClientRedirect(reverse("approvals:queue"))
    return render(request, "approvals/queue/status.html")


@posted
def set_switch(request: SignedInRequest) -> HttpResponse:
    match request.POST.get("writes"):
        case "pause":
            write_pause.pause(actor=request.user)
            messages.success(request, _("Writes are paused. Chat and lookups go on."))
        case "resume":
            write_pause.resume(actor=request.user)
            messages.success(request, _("Writes have resumed. Those that were held run now."))
        case _other:
            raise BadRequest
    return redirect("approvals:queue" if access.sees_queue(request.user) else "/")


def _list(request: SignedInRequest, shown: list[UUID]) -> dict[str, Any]:
    """Rows on show keep their places whatever has become of them, and new ones go last."""
    user, filters = request.user, FilterForm(request.GET, request.user)
    tab, cursor, matching = filters.tab, filters.cursor, filters.rows()
    found = list(lists.onwards(matching, tab, cursor)[: PAGE_SIZE + 1])
    page = found[:PAGE_SIZE]
    arrivals = [row.pk for row in page if row.pk not in shown]
    # The newest decision belongs at the top, where it would move every row.
    room = 0 if shown and tab == Tab.DECIDED else MOST_ROWS - len(shown)
    ids = shown + arrivals[:room]
    progress = visible(request, pk__in=ids)
    current = {pk for pk, row in progress.items() if row.belongs_in(tab)}
    return {
        "filters": filters,
        "tabs": [
            (other, "" if other == Tab.DECIDED else lists.count(lists.in_tab(filters.lanes, other)))
            for other in Tab
        ],
        "waiting": lists.waiting_count(user, filters.lanes),
        "rows": [(pk, progress.get(pk), pk in current) for pk in ids],
        "is_behind": len(arrivals) > room,
        "has_leavers": len(current) < len(ids),
        "next": Cursor.of(page[-1], tab) if len(found) > PAGE_SIZE else None,
        "previous": lists.previous_page(matching, tab, cursor) if cursor else None,
        "may_tick": tab == Tab.PENDING and user.is_supervisor,
        "most_ticks": bulk.MAX_ITEMS,
        "may_switch": write_pause.may_switch(user),
        "is_paused": WritePause.objects.exists(),
    }
