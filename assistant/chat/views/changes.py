"""What people do in the chat. No answer carries state: the page refreshes itself from the rows."""

from collections.abc import Callable
from functools import wraps
from uuid import UUID, uuid5

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from assistant.chat import access, actions, feedback, forms
from assistant.models import Conversation, Entry
from project.accounts.request_types import SignedInRequest
from project.core.errors import ActionError
from project.web.failures import in_plain_text

# Anything else takes a verdict back.
VERDICTS = {"yes": True, "no": False}


def change(view: Callable[..., HttpResponse | None]) -> Callable[..., HttpResponse]:
    """A signed-in POST. A refusal goes back as plain text, which the page shows."""

    @require_POST
    @login_required
    @wraps(view)
    def answer(request: SignedInRequest, **path: UUID) -> HttpResponse:
        try:
            response = view(request, **path) or HttpResponse(status=204)
        except ActionError as error:
            response = in_plain_text(error.message, error.status)
        return trigger_client_event(response, "chat:refresh")

    return answer


def named_by(token: UUID, request: SignedInRequest) -> UUID:
    """An empty chat's token always names the same conversation, and never another person's."""
    return uuid5(token, str(request.user.pk))


def go_to_started(conversation: Conversation) -> HttpResponse:
    page = reverse("assistant:conversation", args=[conversation.pk])
    # The composer tells this by its header from a redirect that turned the message away.
    return HttpResponseClientRedirect(page, headers={"Conversation-Started": "true"})


@change
def start(request: SignedInRequest, token: UUID) -> HttpResponse:
    pk, chosen = named_by(token, request), forms.place(request.POST).get("assistant")
    conversation = actions.start_conversation(actor=request.user, pk=pk, assistant_id=chosen)
    _send(request, conversation)
    return go_to_started(conversation)


@change
def send(request: SignedInRequest, pk: UUID) -> None:
    _send(request, _conversation(request, pk))


@change
def rename(request: SignedInRequest, pk: UUID) -> None:
    actions.rename(_conversation(request, pk), request.POST.get("title", ""), actor=request.user)


@change
def hide(request: SignedInRequest, pk: UUID) -> HttpResponse:
    actions.hide(_conversation(request, pk), actor=request.user)
    messages.success(request, _("Conversation hidden. Search finds it, and news brings it back."))
    return HttpResponseClientRedirect(reverse("assistant:home"))


@change
def rate(request: SignedInRequest, pk: UUID, entry_id: int) -> HttpResponse:
    verdict = VERDICTS.get(request.POST.get("helpful", ""))
    feedback.rate(_conversation(request, pk), entry_id, verdict, actor=request.user)
    # A refresh leaves out the earlier answers.
    rated = Entry(pk=entry_id, conversation_id=pk, is_helpful=verdict)
    return render(request, "assistant/chat/_rating.html", {"entry": rated})


@change
def judge(request: SignedInRequest, pk: UUID) -> None:
    verdict = VERDICTS.get(request.POST.get("solved", ""))
    feedback.judge(_conversation(request, pk), verdict, actor=request.user)


@change
def stop(request: SignedInRequest, pk: UUID) -> None:
    actions.stop(_conversation(request, pk), actor=request.user)


@change
def retry(request: SignedInRequest, pk: UUID) -> None:
    actions.retry(_conversation(request, pk), actor=request.user)


@change
def cancel(request: SignedInRequest, pk: UUID) -> None:
    actions.cancel(get_object_or_404(access.calls(request.user), pk=pk), actor=request.user)


@change
def confirm(request: SignedInRequest, pk: UUID) -> None:
    call = get_object_or_404(access.calls(request.user), pk=pk)
    actions.confirm(call, request.POST.get("digest", ""), actor=request.user)


def _send(request: SignedInRequest, conversation: Conversation) -> None:
    text, key = forms.message(request)
    files = forms.attachments(request)
    actions.send_message(
        conversation, text, actor=request.user, idempotency_key=key, attachments=files
    )


def _conversation(request: SignedInRequest, pk: UUID) -> Conversation:
    return get_object_or_404(access.conversations(request.user), pk=pk)
