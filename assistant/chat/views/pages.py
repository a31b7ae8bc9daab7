"""The chat's pages, and the parts of them that refresh by themselves."""

from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_safe

from assistant.chat import access, actions, forms, listing
from assistant.chat.presenters import transcripts
from assistant.chat.views import visits
from assistant.models import Assistant, Conversation
from assistant.profiles import access as assistants
from assistant.profiles import language_models
from assistant.tools import registry
from project.accounts.models import User
from project.accounts.request_types import SignedInRequest

LIST_PAGE = 30


@require_safe
@never_cache
@ensure_csrf_cookie
# With no `next`, signing in leads each role to its own first page.
@login_required(redirect_field_name=None)
def home(request: SignedInRequest) -> HttpResponse:
    if request.user.is_auditor:
        return redirect("audit:calls")
    choices = {choice.pk: choice for choice in assistants.available(request.user)}
    chosen = choices.get(forms.place(request.GET).get("assistant", 0)) or next(
        iter(choices.values()), None
    )
    context = _list(request, current=None) | {
        "assistants": choices.values(),
        "assistant": chosen,
        "is_closed": not chosen and Assistant.objects.exists(),
        "starters": (chosen and chosen.suggestions) or _starters(request.user, chosen),
        "token": uuid4(),
        **visits.context(request),
        **_composer(chosen.model_name if chosen else settings.SAYSO_MODEL),
    }
    return render(request, "assistant/chat/home.html", context)


@require_safe
@never_cache
@ensure_csrf_cookie
@login_required
def conversation(request: SignedInRequest, pk: UUID) -> HttpResponse:
    context = _read(request, pk, is_refresh=False)
    context |= _list(request, current=pk) | _composer(context["conversation"].model_name)
    return render(request, "assistant/chat/conversation.html", context | visits.context(request))


@require_safe
@never_cache
@login_required
def transcript(request: SignedInRequest, pk: UUID) -> HttpResponse:
    return render(request, "assistant/chat/_refresh.html", _read(request, pk, is_refresh=True))


@require_safe
@never_cache
@login_required
def conversation_list(request: SignedInRequest) -> HttpResponse:
    context = _list(request, current=forms.place(request.GET).get("current"))
    return render(request, "assistant/chat/_list.html", context)


@require_safe
@never_cache
@login_required
def model_status(request: SignedInRequest) -> HttpResponse:
    return render(
        request, "assistant/chat/_model_status.html", {"status": language_models.status()}
    )


def _starters(user: User, assistant: Assistant | None) -> list[str]:
    """The site's, less those that need a tool which this person would not get."""
    tools = registry.tools_for(user)
    usable = {None, *(name for name in tools if not assistant or name in assistant.tools)}
    pairs = (one if isinstance(one, tuple) else (one, None) for one in settings.SAYSO_STARTERS)
    return [str(text) for text, tool in pairs if tool in usable]


def _read(request: SignedInRequest, pk: UUID, *, is_refresh: bool) -> dict[str, Any]:
    user = request.user
    if not (found := access.read(user, pk=pk)):
        raise Http404
    if found.owner_id != user.pk:
        actions.note_visit(found, user, is_refresh=is_refresh)
    elif found.is_unread:
        # Before its entries and calls are read, so that whatever comes after them is news.
        actions.mark_seen(pk, actor=user)
    place = forms.place(request.GET)
    since = place.get("since") if is_refresh else None
    read_only = found.owner_id != user.pk or user.is_auditor
    shown = transcripts.build(
        found, start=_start(found, place), since=since or 0, viewer=user, read_only=read_only
    )
    return {"conversation": found, "transcript": shown}


def _start(shown: Conversation, place: dict[str, Any]) -> int:
    starts = [transcripts.latest_start(shown), place.get("start")]
    if place.get("entry"):
        starts += shown.entries.filter(pk=place["entry"]).values_list("position", flat=True)
    if place.get("call"):
        starts += shown.calls.filter(pk=place["call"]).values_list("step", flat=True)
    return min(start for start in starts if start is not None)


def _composer(model: str) -> dict[str, Any]:
    provider, _, name = model.partition(":")
    return {
        "key": uuid4(),
        # Only the main model reports how it is getting on.
        "status": language_models.status() if model == settings.SAYSO_MODEL else None,
        "model_name": name.rpartition("/")[2],
        "model_is_local": provider == "local",
    }


def _list(request: SignedInRequest, *, current: UUID | None) -> dict[str, Any]:
    place = forms.place(request.GET)
    rows = listing.conversations(request.user, search := place.get("q", ""))
    number = place.get("page") or 1
    # One row more says whether there are older ones. A count would search them all again.
    page = Paginator(list(rows[: number * LIST_PAGE + 1]), LIST_PAGE).get_page(number)
    return {"page": page, "current": current, "search": search}
