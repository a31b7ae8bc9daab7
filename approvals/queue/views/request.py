"""One request, beside its conversation."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from approvals import access
from approvals.actions.reviewer_check import MAX_REASON_CHARACTERS
from approvals.queue import lists, people_shown
from approvals.queue.forms.filters import FilterForm
from approvals.queue.lists import Cursor
from approvals.queue.presenters import conversation
from approvals.queue.presenters.action import Action
from approvals.queue.presenters.activity import activity
from approvals.queue.presenters.progress import Progress, progress_of
from approvals.queue.views.common import staff_page, visible, visible_or_404
from approvals.requests import rereading
from assistant.chat import access as chat_access
from assistant.chat import paging
from assistant.chat.actions import note_opened
from assistant.models import Conversation
from project.accounts.request_types import SignedInRequest

RECENT = 5


@staff_page
def detail(request: SignedInRequest, pk: UUID) -> HttpResponse:
    progress = visible_or_404(request, pk)
    rereading.on_opening(progress.request)
    context = page_context(request, progress)
    filters, shown = context["filters"], progress.request
    matching, here = filters.rows(), Cursor.of(shown, filters.tab)
    others = access.requests(request.user).filter(call__requester=progress.call.requester_id)
    recent = others.exclude(pk=pk).order_by("-call__created_at")[:RECENT]
    context |= {
        "activity": activity(shown, request.user),
        "recent": progress_of(recent, request.user),
        "next": lists.onwards(matching, filters.tab, here).first(),
        "previous": lists.onwards(matching, filters.tab, here, backwards=True).first(),
        "may_write": access.is_routed_to(request.user, shown),
        "most_characters": MAX_REASON_CHARACTERS,
    }
    return render(request, "approvals/queue/request.html", context)


@staff_page
def live(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """What has happened since a page was drawn. The action and its digest are never swapped."""
    progress = visible(request, pk=pk).get(pk)
    context: dict[str, Any] = {
        "progress": progress,
        "filters": FilterForm(request.GET, request.user),
    }
    if progress:
        context |= {
            "activity": activity(progress.request, request.user),
            "is_stale": request.GET.get("digest") != progress.request.current.digest,
            "has_moved_on": request.GET.get("stage") != progress.stage,
            "has_new_message": progress.is_pending
            and request.GET.get("seen") != conversation.last_message(progress.call),
        }
    return render(request, "approvals/queue/request_live.html", context)


def page_context(request: SignedInRequest, progress: Progress) -> dict[str, Any]:
    """For any page that shows the conversation, which is recorded as opened."""
    behind = _conversation(request, progress)
    action = Action(progress, page="" if behind else None)
    context: dict[str, Any] = {
        "progress": progress,
        "action": action,
        "filters": FilterForm(request.GET, request.user),
        "people_shown": people_shown.token([progress.call], behind),
    }
    if behind:
        note_opened(behind, actor=request.user)
        # Read first, so that a message that comes in between is announced rather than missed.
        context["last_message"] = progress.is_pending and conversation.last_message(progress.call)
        context["files"] = paging.files(behind)
        context["transcript"] = conversation.excerpt(
            behind, progress.call, action.origins, request.user
        )
    return context


def _conversation(request: SignedInRequest, progress: Progress) -> Conversation | None:
    if not (progress.request.required or request.user.reads_everything):
        return None
    return chat_access.read(request.user, calls=progress.call)
