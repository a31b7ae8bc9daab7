"""What the queue's views share."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from approvals import access
from approvals.models import ApprovalRequest
from approvals.queue.forms.filters import FilterForm
from approvals.queue.presenters.progress import Progress, progress_of
from project.accounts.request_types import SignedInRequest
from project.core.errors import ActionError, ForbiddenError, NotFoundError
from project.web.failures import in_plain_text

View = Callable[..., HttpResponse]


def staff_page(view: View) -> View:
    """Never cached, so that Back does not offer a decision that was already made."""

    @wraps(view)
    def guarded(request: SignedInRequest, **parts: Any) -> HttpResponse:
        if not access.sees_queue(request.user):
            raise Http404
        return view(request, **parts)

    return never_cache(login_required(require_safe(guarded)))


def posted(view: View) -> View:
    """Open to anyone signed in, since the action checks access itself and records a refusal."""

    @wraps(view)
    def guarded(request: SignedInRequest, **parts: Any) -> HttpResponse:
        try:
            return view(request, **parts)
        except ActionError as error:
            if request.htmx:
                return in_plain_text(error.message, error.status)
            if isinstance(error, NotFoundError):
                raise Http404 from None
            if isinstance(error, ForbiddenError):
                raise PermissionDenied(error.message) from None
            messages.error(request, error.message)
            return back(request, parts.get("pk"))

    return login_required(require_POST(guarded))


def back(request: SignedInRequest, pk: UUID | None) -> HttpResponse:
    if not access.sees_queue(request.user):
        return redirect("/")
    return go_to(pk, FilterForm(request.GET, request.user))


def go_to(pk: UUID | None, filters: FilterForm) -> HttpResponse:
    """One request or, without `pk`, the list."""
    url = reverse("approvals:request", args=[pk]) if pk else reverse("approvals:queue")
    return redirect(url + filters.query)


def unscoped(pk: UUID) -> ApprovalRequest:
    return get_object_or_404(ApprovalRequest.objects.select_related("call", "revision"), pk=pk)


def visible(request: SignedInRequest, **lookup: Any) -> dict[UUID, Progress]:
    """The requests that match and that this person may see, by id."""
    found = progress_of(access.requests(request.user).filter(**lookup), request.user)
    return {progress.request.pk: progress for progress in found}


def visible_or_404(request: SignedInRequest, pk: UUID) -> Progress:
    if found := visible(request, pk=pk):
        return found[pk]
    raise Http404
