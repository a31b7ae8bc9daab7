"""Deciding several requests at once, each shown in full first."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import render

from approvals import access
from approvals.actions import bulk
from approvals.actions.reviewer import MAX_REASON_CHARACTERS
from approvals.models import Vote
from approvals.queue.forms.decisions import DecisionForm, ids, parsed, typed
from approvals.queue.forms.filters import FilterForm
from approvals.queue.presenters import outcomes
from approvals.queue.presenters.action import Action
from approvals.queue.presenters.activity import activity
from approvals.queue.views.common import back, posted, staff_page, visible
from project.accounts import fresh_sign_in
from project.accounts.signed_in import SignedInRequest
from project.core.errors import InvalidError, StaleSignInError


@staff_page
def review(request: SignedInRequest) -> HttpResponse:
    decision, ticked = parsed(DecisionForm(request.GET))["decision"], ids(request.GET.getlist("id"))
    try:
        bulk.check_size(len(ticked))
    except InvalidError as error:
        messages.error(request, error.message)
        return back(request, None)
    found = visible(request, pk__in=ticked)
    shown = [found[pk] for pk in ticked if pk in found]
    asking = (p.request.needs_fresh_sign_in() for p in shown if p.awaits_viewer)
    if decision == Vote.Decision.APPROVE and not fresh_sign_in.is_fresh(request) and any(asking):
        return fresh_sign_in.confirm_then(request, request.get_full_path())
    items = [
        (progress, Action(progress.request), activity(progress.request, request.user))
        for progress in shown
        if progress.awaits_viewer
    ]
    context = {
        "decision": decision,
        "items": items,
        "flagged": sum(1 for _, action, _ in items if action.doubts or action.warnings),
        "left_out": [progress for progress in shown if not progress.awaits_viewer],
        "filters": FilterForm(request.GET, request.user),
        "most_characters": MAX_REASON_CHARACTERS,
    }
    return render(request, "approvals/queue/bulk.html", context)


@posted
def add_decisions(request: SignedInRequest) -> HttpResponse:
    decision = parsed(DecisionForm(request.POST))["decision"]
    digests = {pk: request.POST.get(f"digest-{pk}", "") for pk in ids(request.POST.getlist("id"))}
    reason = typed(request.POST, "reason")
    results = bulk.decide_each(
        digests,
        decision,
        actor=request.user,
        reason=reason,
        is_fresh=fresh_sign_in.is_fresh(request),
    )
    if not access.sees_queue(request.user):
        raise Http404
    found = visible(request, pk__in=digests)
    lines = []
    for result in results:
        progress = found.get(result.request_id)
        text = result.refusal.message if result.refusal else progress and outcomes.outcome(progress)
        lines.append((progress, result.refusal is None, text))
    context = {
        "results": lines,
        "unconfirmed": [r.request_id for r in results if isinstance(r.refusal, StaleSignInError)],
        "made": sum(result.refusal is None for result in results),
        "filters": FilterForm(request.GET, request.user),
    }
    return render(request, "approvals/queue/bulk_results.html", context)
