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
from approvals.queue.forms.decisions import ids, parsed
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
    decision, ticked = parsed(request.GET)["decision"], ids(request.GET.getlist("id"))
    try:
        bulk.check_size(len(ticked))
    except InvalidError as error:
        messages.error(request, error.message)
        return back(request, None)
    found = visible(request, pk__in=ticked)
    is_approval = decision == Vote.Decision.APPROVE
    # At once, since this page does not update itself.
    if is_approval and sum(rereading.before_deciding(p.request) for p in found.values()):
        found = visible(request, pk__in=ticked)
    shown = [found[pk] for pk in ticked if pk in found]
    theirs = [progress for progress in shown if progress.awaits_viewer]
    is_asked = is_approval and any(p.request.needs_fresh_sign_in() for p in theirs)
    if is_asked and not fresh_sign_in.is_fresh(request):
        return fresh_sign_in.confirm_then(request, request.get_full_path())
    prefetch([progress.request for progress in theirs])
    items = [
        (p, Action(p, page=p.request.get_absolute_url()), activity(p.request, request.user))
        for p in theirs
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
    decision = parsed(request.POST)["decision"]
    digests = {pk: request.POST.get(f"digest-{pk}", "") for pk in ids(request.POST.getlist("id"))}
    reason = request.POST.get("reason", "")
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
