"""Deciding, settling and following up. Each leads on to the next request."""

from uuid import UUID

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpResponse, QueryDict
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.actions import notes, parked_edits
from approvals.actions.decide import decide
from approvals.actions.settle_unknown import settle
from approvals.actions.withdraw import withdraw
from approvals.models import ApprovalRequest
from approvals.queue import lists
from approvals.queue.forms.decisions import parsed
from approvals.queue.forms.filters import FilterForm
from approvals.queue.lists import Tab
from approvals.queue.presenters import outcomes
from approvals.queue.views.common import back, go_to, posted, unscoped, visible
from project.accounts import fresh_sign_in
from project.accounts.request_types import SignedInRequest
from project.core.errors import StaleSignInError


@posted
def add_decision(request: SignedInRequest, pk: UUID) -> HttpResponse:
    data, seen = parsed(request.POST), unscoped(pk)
    try:
        decided = decide(
            seen,
            data["decision"],
            actor=request.user,
            digest=data["digest"],
            reason=request.POST.get("reason", ""),
            arguments=data["arguments"],
            is_fresh=fresh_sign_in.is_fresh(request),
        )
    except StaleSignInError:
        messages.info(request, _("It is not approved yet. Confirm that it is you, then approve."))
        page = "approvals:request"
        if data["arguments"] is not None:
            parked_edits.park(seen, data["arguments"], actor=request.user, digest=data["digest"])
            page = "approvals:edit"
        query = FilterForm(request.GET, request.user).query
        return fresh_sign_in.confirm_then(request, reverse(page, args=[pk]) + query)
    progress = visible(request, pk=pk).get(pk)
    was_edited = decided.current.digest != data["digest"]
    messages.success(request, outcomes.after_decision(progress, was_edited=was_edited))
    if progress and progress.awaits_viewer:
        return back(request, pk)
    return _on_to_next(request, decided, Tab.PENDING)


@posted
def add_withdrawal(request: SignedInRequest, pk: UUID) -> HttpResponse:
    withdraw(unscoped(pk), actor=request.user)
    messages.success(request, _("Your approval is withdrawn."))
    return back(request, pk)


@posted
def add_settlement(request: SignedInRequest, pk: UUID) -> HttpResponse:
    if (outcome := request.POST.get("outcome")) not in ("done", "not_done"):
        raise BadRequest
    settled, was_done = unscoped(pk), outcome == "done"
    settle(settled, was_done=was_done, note=request.POST.get("note", ""), actor=request.user)
    messages.success(request, _("Marked done.") if was_done else _("Marked not done."))
    return _on_to_next(request, settled, Tab.UNKNOWN)


@posted
def add_follow_up(request: SignedInRequest, pk: UUID) -> HttpResponse:
    followed = unscoped(pk)
    notes.follow_up(followed, request.POST.get("note", ""), actor=request.user)
    messages.success(request, _("Marked followed up."))
    return _on_to_next(
        request, followed, Tab.UNKNOWN if followed.call.corrected_at else Tab.EXPIRED
    )


def _on_to_next(request: SignedInRequest, done: ApprovalRequest, tab: Tab) -> HttpResponse:
    filters = FilterForm(request.GET, request.user)
    if filters.tab != tab:
        filters = FilterForm(QueryDict(f"tab={tab}"), request.user)
    following = lists.next_for(request.user, filters.rows(), tab, done)
    return go_to(following.pk if following else None, filters)
