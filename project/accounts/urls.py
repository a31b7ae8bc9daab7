"""allauth's pages, less those that cannot work here."""

from allauth.account import views
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponseBase
from django.urls import include, path


def own_address(request: HttpRequest) -> HttpResponseBase:
    # An address is where resets and notifications go, so only an administrator changes it.
    raise Http404


def password_reset(request: HttpRequest) -> HttpResponseBase:
    if not settings.SAYSO_SENDS_MAIL:
        raise Http404
    return views.password_reset(request)


def set_password(request: HttpRequest) -> HttpResponseBase:
    # See `entrance.passwords`.
    if request.user.is_authenticated and request.user.added_itself:
        raise Http404
    return views.password_set(request)


urlpatterns = [
    path("email/", own_address),
    path("password/reset/", password_reset),
    path("password/set/", set_password),
    path("", include("project.accounts.entrance.urls")),
    path("", include("allauth.urls")),
]
