"""Editing a request: a form, then the difference, which posts an ordinary decision."""

import json
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from approvals.actions.edit_preview import Preview, check_may_edit, preview
from approvals.actions.parked_edits import take_up
from approvals.models import ApprovalRequest
from approvals.queue.forms.arguments import ArgumentsForm
from approvals.queue.presenters.progress import Progress
from approvals.queue.views.common import back, posted, staff_page, unscoped, visible_or_404
from approvals.queue.views.request import page_context
from project.accounts.request_types import SignedInRequest
from project.core.errors import ConflictError, InvalidError
from project.web import display


@staff_page
def edit(request: SignedInRequest, pk: UUID) -> HttpResponse:
    progress = visible_or_404(request, pk)
    shown = progress.request.current
    if not (progress.awaits_viewer and progress.tool):
        messages.error(request, _("This request is not open for you to edit."))
        return back(request, pk)
    # Confirming an edit approves, so it must start from the version that the reviewer read.
    if request.GET.get("digest", shown.digest) != shown.digest:
        messages.error(request, _("The request has changed since you saw it. Read it again."))
        return back(request, pk)
    form = ArgumentsForm(progress.tool.parameters, take_up(shown, actor=request.user))
    return _page(request, progress, {"form": form, "digest": shown.digest})


@posted
def review(request: SignedInRequest, pk: UUID) -> HttpResponse:
    digest, conflict = request.POST.get("digest", ""), None
    try:
        check_may_edit(unscoped(pk), actor=request.user, digest=digest)
    except ConflictError as error:
        conflict = error
    progress = visible_or_404(request, pk)
    shown = progress.request.current
    schema = progress.tool.parameters if progress.tool else {}
    form = ArgumentsForm(schema, shown.arguments, request.POST)
    context: dict[str, Any] = {"form": form, "digest": digest}
    if conflict:
        # What was typed is shown again, so that it can be copied into the new version.
        return _page(request, progress, context | {"conflict": conflict.message}, status=409)
    if form.is_valid() and "revise" not in request.POST:
        try:
            found = preview(progress.request, form.arguments, actor=request.user)
        except InvalidError as error:
            form.add_refusal(error)
        else:
            context |= _differences(progress.request, found)
    return _page(request, progress, context, status=422 if form.errors else 200)


def _differences(before: ApprovalRequest, found: Preview) -> dict[str, Any]:
    shown, edited = before.current, found.edit
    same = {k: v for k, v in edited.arguments.items() if shown.arguments.get(k) == v}
    return {
        "preview": found,
        # In ASCII, which a browser posts back unaltered.
        "arguments_json": json.dumps(edited.arguments),
        "changes": display.changes(shown.arguments, edited.arguments),
        "fact_changes": display.changes(before.facts, edited.facts),
        "unchanged": same,
    }


def _page(
    request: SignedInRequest, progress: Progress, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    template = (
        "approvals/queue/edit_preview.html" if "preview" in context else "approvals/queue/edit.html"
    )
    return render(request, template, page_context(request, progress) | context, status=status)
