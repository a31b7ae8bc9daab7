"""The widget's credential: a session that travels in a header, since a frame may get no cookie.

A request with the header has no cookies, and needs no CSRF token: another origin cannot send the
header unless we allow it. `reach` says which routes such a request may use.
"""

import secrets
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any, cast
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.sessions.backends import db
from django.contrib.sessions.backends.base import UpdateError
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from project.core.middleware import Handler, as_middleware
from project.web.failures import in_plain_text
from project.web.localisation import ZONE_COOKIE

# In a request, the credential or any other word. In a response, a new credential.
HEADER = "Sayso-Widget"
ZONE_HEADER = "Sayso-Time-Zone"
LIFETIME = timedelta(hours=12)


class SessionStore(db.SessionStore):
    """Its key is a keyed hash of the credential, so neither works in the other's place.

    Django signs a session's data under its class's name, which must stay the same as its parent's.
    """

    issued = ""

    def _get_new_session_key(self) -> str:
        self.issued = secrets.token_urlsafe(32)
        return _key(self.issued)


def in_widget(request: HttpRequest) -> bool:
    return HEADER in request.headers


def session_of(request: HttpRequest) -> SessionStore:
    return SessionStore(_key(request.headers[HEADER]))


@as_middleware
def middleware(get_response: Handler, request: HttpRequest) -> HttpResponse:
    if not in_widget(request):
        return get_response(request)
    if not settings.SAYSO_WIDGET_ORIGINS:
        return HttpResponseNotFound()
    of_cookie, session = request.session, session_of(request)
    request.session, request.COOKIES = session, {ZONE_COOKIE: request.headers.get(ZONE_HEADER, "")}
    cast(Any, request).in_widget = cast(Any, request)._dont_enforce_csrf_checks = True
    response = _without_redirect(get_response(request))
    request.session = of_cookie
    response.cookies.clear()
    add_never_cache_headers(response)
    if session.modified and not session.is_empty():
        if session.issued or not session.session_key:
            session.set_expiry(LIFETIME)
        # Unless it was revoked meanwhile.
        with suppress(UpdateError):
            session.save()
        if session.issued:
            response[HEADER] = session.issued
    return response


def _without_redirect(response: HttpResponse) -> HttpResponse:
    """A browser would follow one by itself, with a credential that has just been replaced."""
    if not (location := response.get("Location")):
        return response
    if urlsplit(location).path == reverse(settings.LOGIN_URL):
        text = _("You had been signed out, so that was not done. Try again.")
        return in_plain_text(text, HTTPStatus.UNAUTHORIZED)
    return HttpResponseClientRedirect(location)


def _key(credential: str) -> str:
    return salted_hmac("widget credential", credential, algorithm="sha256").hexdigest()[:40]
