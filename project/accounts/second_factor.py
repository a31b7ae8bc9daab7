"""Holding staff at the door until their session or their token has a second factor behind it."""

from datetime import datetime
from functools import partial
from typing import Any, cast

from allauth.mfa import signals
from allauth.mfa.models import Authenticator
from allauth.mfa.webauthn.internal import auth as webauthn
from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect
from fido2.server import Fido2Server, reject_cross_origin

from project.accounts.models import User
from project.accounts.request_types import SignedInRequest
from project.core.errors import ForbiddenError
from project.core.middleware import Handler, as_middleware

# A passkey used in another site's frame does not count. allauth has no setting for this.
webauthn.Fido2Server = partial(Fido2Server, verify_top_origin=reject_cross_origin)  # type: ignore[attr-defined, assignment]

SHOWN_BY = "second_factor_shown_by"

ALWAYS_OPEN = ["account_logout", "set_language", "brand_stylesheet", "brand_logo"]
ENROLLING = [
    *["mfa_index", "mfa_activate_totp", "mfa_add_webauthn"],
    *["account_reauthenticate", "sso_confirm", "sso_start"],
]
# Not the pages that manage factors: a password alone would then be enough to add one.
SHOWING = ["mfa_reauthenticate", "mfa_reauthenticate_webauthn"]


class SecondFactorError(ForbiddenError):
    code = "second_factor_required"


def bars_token(user: User, *, made_at: datetime) -> bool:
    """A token that is older than all their factors may be the work of a stolen password."""
    if not _is_required_of(user):
        return False
    return not Authenticator.objects.filter(user=user, created_at__lte=made_at).exists()


@as_middleware
def middleware(get_response: Handler, request: HttpRequest) -> HttpResponse:
    if not _is_required_of(request.user):
        return get_response(request)
    held = set(Authenticator.objects.filter(user=request.user).values_list("type", flat=True))
    if held and request.session.get(SHOWN_BY) == request.user.pk:
        return get_response(request)
    # Templates then leave out the navigation, its counts and the live stream.
    cast(Any, request).lacks_second_factor = True
    open_paths = [reverse(name) for name in ALWAYS_OPEN + (SHOWING if held else ENROLLING)]
    if request.path in [*open_paths, reverse("openid_connect_callback", args=["sso"])]:
        return get_response(request)
    return _turn_away(cast(SignedInRequest, request), held)


def _is_required_of(user: User | AnonymousUser) -> bool:
    return settings.SAYSO_STAFF_SECOND_FACTOR and user.is_authenticated and user.has_power()


def _turn_away(request: SignedInRequest, held: set[str]) -> HttpResponse:
    if request.path == reverse("live"):
        # This status tells a browser to stop reconnecting.
        return HttpResponse(status=204)
    if Authenticator.Type.WEBAUTHN in held:
        url = reverse("mfa_reauthenticate_webauthn")
    else:
        url = reverse("mfa_reauthenticate" if held else "mfa_index")
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


@receiver([signals.authenticator_added, signals.authenticator_used])
def shown(request: HttpRequest, user: User, **kwargs: Any) -> None:
    request.session[SHOWN_BY] = user.pk
