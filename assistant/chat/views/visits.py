"""The offer to keep what someone asked before they signed in."""

from typing import Any

from django.http import HttpResponse
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from assistant.chat import visits
from assistant.chat.views.changes import change
from assistant.models import Conversation
from project.accounts.entrance import reach, visitors
from project.accounts.request_types import SignedInRequest


def context(request: SignedInRequest) -> dict[str, Any]:
    sign_in = {"sign_in_url": reach.sign_in_url(request)}
    if not request.user.is_stranger and (earlier := _earlier(request)):
        return sign_in | {"earlier": earlier}
    # A stranger who is back in the chat has given up asking.
    wants_a_person = request.session.pop(visitors.WANTS_A_PERSON, False)
    return sign_in | {"wants_a_person": wants_a_person and not request.user.is_stranger}


@change
def keep(request: SignedInRequest) -> HttpResponse:
    page = reverse("assistant:home")
    if request.POST.get("keep") == "yes" and (earlier := _earlier(request)):
        visits.bring_along(earlier[0].owner, to=request.user)
        page = reverse("assistant:conversation", args=[earlier[0].pk])
    request.session.pop(visitors.STRANGER, None)
    return HttpResponseClientRedirect(page)


def _earlier(request: SignedInRequest) -> list[Conversation]:
    """Hidden ones too, since all would come along, and some may be another person's."""
    stranger = visitors.stranger_of(request)
    if not stranger or request.user.is_auditor:
        return []
    return list(stranger.conversations.exclude(title="").order_by("-updated_at"))
