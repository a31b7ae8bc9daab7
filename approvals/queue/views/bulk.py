"""Deciding several requests at once, each shown in full first."""

from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from approvals import access
from approvals.actions import bulk
from approvals.actions.reviewer_check import MAX_REASON_CHARACTERS
from approvals.models import Vote
from approvals.queue import people_shown
from approvals.queue.forms.decisions import DecisionForm, ids, parsed, typed
from approvals.queue.forms.filters import FilterForm
from approvals.queue.presenters import outcomes
from approvals.queue.presenters.action import Action
from approvals.queue.presenters.activity import activity, prefetch
from approvals.queue.views.common import back, posted, staff_page, visible
from approvals.requests import rereading
from project.accounts import fresh_sign_in
from project.accounts.request_types import SignedInRequest
from project.core.errors import InvalidError, StaleSignInError

RESULTS = "bulk_results"


@staff_page
def review(request: SignedInRequest) -> HttpResponse:
    decision, ticked = parsed(DecisionForm(request.GET))["decision"], ids(request.GET.getlist("id"))
    try:
        bulk.check_size(len(ticked))
    except InvalidError as error:
        messages.error(request, error.message)
        return back(request, None)
    found = visible(request, pk__in=ticked)
    # At once, since this page does not update itself.
    if decision == Vote.Decision.APPROVE and sum(
        rereading.before_deciding(progress.request) for progress in found.values()
    ):
        found = visible(request, pk__in=ticked)
    shown = [found[pk] for pk in ticked if pk in found]
    asking = (p.request.needs_fresh_sign_in() for p in shown if p.awaits_viewer)
    if decision == Vote.Decision.APPROVE and not fresh_sign_in.is_fresh(request) and any(asking):
        return fresh_sign_in.confirm_then(request, request.get_full_path())
    prefetch([progress.request for progress in shown])
    items = [
        (
            progress,
            Action(progress.request, page=progress.request.get_absolute_url(), tool=progress.tool),
            activity(progress.request, request.user),
        )
        for progress in shown
        if progress.awaits_viewer
    ]
    context = {
        "decision": decision,
        "items": items,
        "flagged": sum(1 for _, action, _ in items if action.cautions),
        "left_out": [progress for progress in shown if not progress.awaits_viewer],
        "filters": FilterForm(request.GET, request.user),
        "most_characters": MAX_REASON_CHARACTERS,
        "people_shown": people_shown.token([progress.call for progress in shown]),
    }
    return render(request, "approvals/queue/bulk.html", context)


@posted
def add_decisions(request: SignedInRequest) -> HttpResponse:
    decision = parsed(DecisionForm(request.POST))["decision"]
    digests = {pk: request.POST.get(f"digest-{pk}", "") for pk in ids(request.POST.getlist("id"))}
    reason = typed(request.POST, "reason")
    decided = bulk.decide_each(
        digests,
        decision,
        actor=request.user,
        reason=reason,
        is_fresh=fresh_sign_in.is_fresh(request),
    )
    if not access.sees_queue(request.user):
        raise Http404
    request.session[RESULTS] = [
        (
            str(r.request_id),
            r.refusal and r.refusal.message,
            isinstance(r.refusal, StaleSignInError),
        )
        for r in decided
    ]
    return redirect(reverse("approvals:bulk_results") + FilterForm(request.GET, request.user).query)


@staff_page
def results(request: SignedInRequest) -> HttpResponse:
    """The latest decisions, with what has come of each since."""
    if not (stored := request.session.get(RESULTS)):
        return back(request, None)
    found = visible(request, pk__in=[pk for pk, *_rest in stored])
    lines = [outcomes.Result(pk, found.get(UUID(pk)), *rest) for pk, *rest in stored]
    context = {
        "results": lines,
        "unconfirmed": [line.pk for line in lines if line.is_unconfirmed],
        "made": sum(not line.refusal for line in lines),
        "filters": FilterForm(request.GET, request.user),
    }
    return render(request, "approvals/queue/bulk_results.html", context)
