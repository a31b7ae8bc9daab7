"""An action that was sent after the session had ended. It is never carried out later.

Signing in leads back to its address. There the person is told, and is led on to its page.
"""

from datetime import timedelta
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Any, cast
from urllib.parse import parse_qs, urlsplit

from django.contrib import messages
from django.contrib.auth import REDIRECT_FIELD_NAME
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import is_valid_path, resolve, reverse
from django.utils.encoding import escape_uri_path
from django.utils.translation import gettext as _

from project.core.middleware import Handler, as_middleware
from project.core.text import sha256

# An action belongs to the nearest page above its own address, except for these.
PAGES = {
    "approvals:answer": "assistant:home",
    "approvals:bulk_decide": "approvals:queue",
    "assistant:keep": "assistant:home",
    "assistant:start": "assistant:home",
    "helpdesk:hand_over": "assistant:conversation",
    "helpdesk:hand_over_new": "assistant:home",
}
REMEMBERED = timedelta(days=7)


@as_middleware
def middleware(get_response: Handler, request: HttpRequest) -> HttpResponse:
    htmx, here = cast(Any, request).htmx, escape_uri_path(request.path)
    is_back = request.method == "GET" and not htmx and request.COOKIES.get(_cookie(here))
    if is_back and request.user.is_authenticated:
        messages.error(request, _("You had been signed out, so that was not done. Try again."))
        response = get_response(request)
        if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            response = HttpResponseRedirect(_page_of(request))
        response.delete_cookie(_cookie(here), samesite="Lax")
        return response
    response = get_response(request)
    if request.method == "POST" and _is_sent_to_sign_in(request, response):
        # After htmx's request, the page's script signs in with the page itself to return to.
        back = urlsplit(htmx.current_url_abs_path).path if htmx.current_url_abs_path else here
        response.set_cookie(
            _cookie(back),
            "1",
            REMEMBERED,
            httponly=True,
            samesite="Lax",
            secure=request.is_secure(),
        )
    return response


def _cookie(path: str) -> str:
    """One for each address, since several tabs may be waiting to sign in."""
    return f"not_done_{sha256(path)[:12]}"


def _is_sent_to_sign_in(request: HttpRequest, response: HttpResponse) -> bool:
    following = parse_qs(urlsplit(response.get("Location", "")).query).get(REDIRECT_FIELD_NAME)
    return following == [request.get_full_path()] and not request.user.is_authenticated


def _page_of(request: HttpRequest) -> str:
    action = resolve(request.path_info)
    if name := PAGES.get(action.view_name):
        page = reverse(name, args=[action.kwargs["pk"]] if "pk" in action.kwargs else [])
    else:
        above = (f"{folder}/" for folder in PurePosixPath(request.path_info).parents)
        page = next(filter(is_valid_path, above), reverse("assistant:home"))
    return f"{page}?{request.GET.urlencode()}" if request.GET else page
