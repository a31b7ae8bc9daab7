"""Importing in the browser: choose files, read the preview, confirm, and watch."""

from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from assistant.helpdesk import access, sample
from assistant.helpdesk.actions import uploads
from assistant.helpdesk.forms import ColumnsForm, UploadForm
from assistant.helpdesk.models import Upload
from assistant.helpdesk.views.shared import private
from project.accounts.request_types import SignedInRequest
from project.core.errors import ActionError

_OF_PART = {
    "orders": ["orders.csv", "orders.xlsx", "invoices.csv"],
    "articles": ["articles/password.md"],
}
SAMPLES = [name for part in _OF_PART if part in settings.SAYSO_HELPDESK for name in _OF_PART[part]]


@require_http_methods(["GET", "HEAD", "POST"])
@private
def choose(request: SignedInRequest) -> HttpResponse:
    if not access.may_import(request.user):
        raise PermissionDenied
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        try:
            options = {n: form.cleaned_data[n] for n in ("date_order", "encoding", "makes_public")}
            files = form.cleaned_data["chosen"]
            return redirect(uploads.start(files, **options, actor=request.user))
        except ActionError as error:
            form.add_error("chosen", error.message)
    context = {"form": form, "samples": SAMPLES, "recent": access.uploads(request.user)[:10]}
    return render(
        request, "assistant/helpdesk/import.html", context, status=422 if form.errors else 200
    )


@require_http_methods(["GET", "HEAD", "POST"])
@private
def upload(request: SignedInRequest, pk: UUID) -> HttpResponse:
    found = get_object_or_404(access.uploads(request.user), pk=pk)
    if request.method == "POST":
        _map_columns(request, found)
        return redirect(found)
    if request.GET.get("while") == found.state:
        return HttpResponse(status=204)
    template = "_upload.html" if "while" in request.GET else "upload.html"
    context = {"upload": found, "columns": ColumnsForm(found) if found.can_be_mapped else None}
    return render(request, f"assistant/helpdesk/{template}", context)


@require_POST
@private
def confirm(request: SignedInRequest, pk: UUID) -> HttpResponse:
    found = get_object_or_404(access.uploads(request.user), pk=pk)
    try:
        uploads.confirm(found, actor=request.user)
    except ActionError as error:
        messages.info(request, error.message)
    return redirect(found)


@require_safe
@private
def sample_file(request: SignedInRequest, name: str) -> FileResponse:
    if name not in SAMPLES:
        raise Http404
    return FileResponse((sample.FILES / name).open("rb"), as_attachment=True)


def _map_columns(request: SignedInRequest, found: Upload) -> None:
    form = ColumnsForm(found, request.POST)
    if not form.is_valid():
        messages.error(request, _("Choose from the lists."))
        return
    try:
        order = form.cleaned_data["date_order"]
        uploads.map_columns(found, form.mappings(), date_order=order, actor=request.user)
    except ActionError as error:
        messages.info(request, error.message)
