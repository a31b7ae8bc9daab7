from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from assistant.audit import access, paging
from assistant.audit.filters import CallFilter, EventFilter
from assistant.audit.models import CallSummary, Event, Link
from assistant.audit.pages import rows, timeline

View = Callable[..., HttpResponseBase]


def for_auditors(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not access.may_read(request.user):
            raise Http404
        return view(request, **arguments)

    return never_cache(login_required(checked))


@for_auditors
def calls(request: HttpRequest) -> HttpResponse:
    form = CallFilter(request.GET)
    form.offer_choices()
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        page = paging.page(form.rows(), request.GET)
        context |= {"page": page, "rows": rows.call_rows(page.rows)}
    return render(request, "audit/calls.html", context, status=422 if form.errors else 200)


@for_auditors
def call(request: HttpRequest, call_id: UUID) -> HttpResponse:
    summary = get_object_or_404(CallSummary, pk=call_id)
    events = timeline.events_of_call(call_id)
    story = timeline.Timeline(events)
    context = {
        "call": summary,
        "row": rows.call_rows([summary])[0],
        "steps": story.steps,
        "votes": story.of_kind("request.voted"),
        "conversation_id": events[0].conversation_id if events else None,
        "unsealed": len(events) - Link.objects.filter(event__in=events).count(),
    }
    return render(request, "audit/call.html", context)


@for_auditors
def events(request: HttpRequest) -> HttpResponse:
    form = EventFilter(request.GET)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        page = paging.page(form.rows().select_related("payload"), request.GET)
        context |= {"page": page, "rows": rows.event_rows(page.rows)}
    return render(request, "audit/events.html", context, status=422 if form.errors else 200)


@for_auditors
def event(request: HttpRequest, event_id: int) -> HttpResponse:
    found = get_object_or_404(Event.objects.select_related("payload"), pk=event_id)
    context = {
        "event": found,
        "step": timeline.Timeline([found]).steps[0],
        "link": Link.objects.filter(event=found).first(),
    }
    return render(request, "audit/event.html", context)
