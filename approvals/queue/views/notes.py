"""Notes, questions and answers. Over htmx the page stays as it is, and its live parts follow."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django_htmx.http import trigger_client_event

from approvals.actions import notes
from approvals.models import Question
from approvals.queue.views.common import back, posted, unscoped
from assistant.chat import forms
from assistant.chat.views.changes import change
from project.accounts.request_types import SignedInRequest


@posted
def add_note(request: SignedInRequest, pk: UUID) -> HttpResponse:
    notes.add_note(unscoped(pk), request.POST.get("text", ""), actor=request.user)
    return _done(request, pk, _("Note added. Only staff can see it."))


@posted
def add_question(request: SignedInRequest, pk: UUID) -> HttpResponse:
    notes.ask(unscoped(pk), request.POST.get("text", ""), actor=request.user)
    return _done(request, pk, _("Question sent. The request stays pending."))


@change
def add_answer(request: SignedInRequest, question_id: int) -> None:
    own = Question.objects.filter(request__call__requester=request.user)
    question = get_object_or_404(own, pk=question_id)
    text, key = forms.message(request)
    notes.answer(
        question, text, actor=request.user, key=key, attachments=forms.attachments(request)
    )


def _done(request: SignedInRequest, pk: UUID, text: str) -> HttpResponse:
    if request.htmx:
        return trigger_client_event(HttpResponse(status=204), "toast", {"text": text})
    messages.success(request, text)
    return back(request, pk)
