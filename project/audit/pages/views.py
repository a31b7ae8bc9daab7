from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.cache import cache
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from project.audit import access, checkpoints, paging
from project.audit.exports import download, export
from project.audit.filters import CallFilter, EventFilter, Span
from project.audit.models import CallSummary, Event, Link
from project.audit.pages import rows, timeline
from project.audit.pages.overview import Overview
from project.core.errors import InvalidError
from project.core.text import sha256
from project.web.admin_access import person
from project.web.localisation import site_today

View = Callable[..., HttpResponseBase]


def for_auditors(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not access.may_read(request.user):
            raise Http404
        return view(request, **arguments)

    return never_cache(login_required(checked))


@for_auditors
def overview(request: HttpRequest) -> HttpResponse:
    is_behind = not checkpoints.try_to_catch_up()
    today = site_today()
    month = {"since": str(today - timedelta(days=29)), "until": str(today)}
    form = Span({name: request.GET.get(name) or day for name, day in month.items()})
    context: dict[str, Any] = {
        "form": form,
        "is_behind": is_behind,
        "verified": Event.objects.filter(kind="audit.verified", call_id=None).order_by("pk").last(),
        "checkpoint": checkpoints.latest(),
    }
    if form.is_valid():
        context["overview"] = Overview(form)
    return render(
        request, "project/audit/overview.html", context, status=422 if form.errors else 200
    )


@for_auditors
def calls(request: HttpRequest) -> HttpResponse:
    is_behind = not checkpoints.try_to_catch_up()
    form = CallFilter(request.GET)
    form.offer_choices()
    context: dict[str, Any] = {"form": form, "is_behind": is_behind}
    if form.is_valid():
        page = paging.page(form.unsearched(), request.GET, form.cleaned_data["q"])
        context |= {"page": page, "rows": rows.call_rows(page.rows)}
    return render(request, "project/audit/calls.html", context, status=422 if form.errors else 200)


@for_auditors
def call(request: HttpRequest, call_id: UUID) -> HttpResponse:
    is_behind = not checkpoints.try_to_catch_up()
    events = timeline.events_of_call(call_id)
    if is_behind and events and not CallSummary.objects.filter(pk=call_id).exists():
        return render(request, "project/audit/behind.html", {"is_behind": True})
    summary = get_object_or_404(CallSummary, pk=call_id)
    context = {
        "is_behind": is_behind,
        "call": summary,
        "row": rows.call_rows([summary])[0],
        "steps": timeline.Timeline(events).steps,
        "conversation_id": next((e.conversation_id for e in events if not e.is_erased), None),
        "unsealed": len(events) - _signed_links().filter(event__in=events).count(),
    }
    return render(request, "project/audit/call.html", context)


@for_auditors
def events(request: HttpRequest) -> HttpResponse:
    is_behind = not checkpoints.try_to_catch_up()
    form = EventFilter(request.GET)
    context: dict[str, Any] = {"form": form, "is_behind": is_behind}
    if form.is_valid():
        chosen = form.unsearched().select_related("payload")
        page = paging.page(chosen, request.GET, form.cleaned_data["q"])
        context |= {"page": page, "rows": rows.event_rows(page.rows)}
    return render(request, "project/audit/events.html", context, status=422 if form.errors else 200)


@for_auditors
def event(request: HttpRequest, event_id: int) -> HttpResponse:
    found = get_object_or_404(Event.objects.select_related("payload"), pk=event_id)
    context = {
        "event": found,
        "step": timeline.Timeline([found]).steps[0],
        "link": _signed_links().filter(event=found).first(),
    }
    return render(request, "project/audit/event.html", context)


@for_auditors
@require_POST
def export_file(request: HttpRequest) -> HttpResponseBase:
    """The filters come in the address, as they do for the page that is being exported."""
    file_format, scope = request.POST.get("format", ""), request.POST.get("scope")
    try:
        started = export.start(file_format, scope, request.GET, actor=person(request))
    except InvalidError as error:
        messages.error(request, " ".join([error.message, *error.fields.values()]))
        return redirect("audit:calls")
    key = _progress_key(request, request.POST.get("ticket", ""))

    def keep_progress(done: int, total: int) -> None:
        cache.set(key, {"done": done, "total": total}, timeout=60)

    return download.response(request, started, keep_progress)


@for_auditors
def export_progress(request: HttpRequest, ticket: str) -> JsonResponse:
    return JsonResponse(cache.get(_progress_key(request, ticket), {}))


def _signed_links() -> QuerySet[Link]:
    last = checkpoints.latest()
    return Link.objects.filter(position__lte=last.position if last else 0)


def _progress_key(request: HttpRequest, ticket: str) -> str:
    return f"export-progress-{request.user.pk}-{sha256(ticket)}"
