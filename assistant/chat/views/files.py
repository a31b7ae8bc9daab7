"""Uploading a file, and fetching one."""

from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.http import require_safe

from assistant.attachments import serving, uploads
from assistant.chat import actions
from assistant.chat.views.changes import change
from project.accounts.request_types import SignedInRequest


@change
def attach(request: SignedInRequest) -> HttpResponse:
    """To no conversation yet: it may go with the first message, or to a person."""
    file = uploads.take(request.FILES.get("file"), actor=request.user)
    preview = reverse("assistant:file", args=[file.pk]) + "?small" if file.scaled else ""
    return JsonResponse({"id": file.pk, "name": file.name, "preview": preview}, status=201)


@require_safe
@login_required
def file(request: SignedInRequest, pk: UUID) -> HttpResponse:
    if not (found := actions.open_file(pk, actor=request.user)):
        raise Http404
    return serving.response(found, is_small="small" in request.GET)
