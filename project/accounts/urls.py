"""Our pages, and allauth's, less those that cannot work here."""

from allauth.account import views
from allauth.socialaccount.providers.openid_connect.views import callback
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponseBase
from django.urls import include, path, re_path

from project.accounts.sso import views as sso
from project.accounts.views import invitations, tokens


def own_address(request: HttpRequest) -> HttpResponseBase:
    # An address is where resets and notifications go, so only an administrator changes it.
    raise Http404


def password_reset(request: HttpRequest) -> HttpResponseBase:
    if not settings.SAYSO_SENDS_MAIL:
        raise Http404
    return views.password_reset(request)


def set_password(request: HttpRequest) -> HttpResponseBase:
    # See `entrance.passwords`.
    if request.user.is_authenticated and not request.user.may_have_password:
        raise Http404
    return views.password_set(request)


urlpatterns = [
    path("email/", own_address),
    path("password/reset/", password_reset),
    path("password/set/", set_password),
    path("", include("project.accounts.entrance.urls")),
    path("invitation/<slug:secret>/", invitations.accept, name="invitation"),
    path("tokens/", tokens.own, name="tokens"),
    path("tokens/new/", tokens.create, name="new_token"),
    path("tokens/<int:pk>/revoke/", tokens.revoke, name="revoke_token"),
    path("sso/", sso.start, name="sso_start"),
    path("sso/confirm/", sso.confirm, name="sso_confirm"),
    re_path(r"^(?P<provider_id>sso)/callback/$", callback, name="openid_connect_callback"),
    path("2fa/", include("allauth.mfa.urls")),
    path("", include("allauth.account.urls")),
]
