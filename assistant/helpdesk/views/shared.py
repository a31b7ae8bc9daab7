from collections.abc import Callable
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.views.decorators.cache import never_cache

from assistant.helpdesk import access
from project.accounts.request_types import SignedInRequest

PAGE_SIZE = 50

View = Callable[..., HttpResponseBase]


def private(view: View) -> View:
    return never_cache(login_required(view))


def desk_list(request: SignedInRequest, rows: QuerySet[Any]) -> Page[Any]:
    """One page of a list that only the desk's staff may open."""
    if not access.is_desk_staff(request.user):
        raise PermissionDenied
    return paged(request, rows)


def paged(request: SignedInRequest, rows: QuerySet[Any]) -> Page[Any]:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
