"""The way to the provider is a link: the content security policy lets no form lead off the site."""

import logging

from allauth.account.utils import get_next_redirect_url
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.base.constants import AuthProcess
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from project.accounts.request_types import SignedInRequest

logger = logging.getLogger(__name__)

ASK_AGAIN = {"prompt": "login", "max_age": "0"}


@never_cache
@require_safe
def start(request: HttpRequest) -> HttpResponse:
    """Signs in or, for someone who already is, confirms who they are."""
    if not settings.SAYSO_OIDC_URL:
        raise Http404
    is_confirming = request.user.is_authenticated
    try:
        provider = get_adapter().get_provider(request, "sso")
        response: HttpResponse = provider.redirect(
            request,
            AuthProcess.REDIRECT if is_confirming else AuthProcess.LOGIN,
            next_url=get_next_redirect_url(request),
            auth_params=dict(ASK_AGAIN) if is_confirming else {},
        )
    except OSError:
        logger.exception("The provider could not be reached.")
        return refusal(request, _("The provider could not be reached."), status=502)
    return response


@login_required
@require_safe
def confirm(request: SignedInRequest) -> HttpResponse:
    if not request.user.uses_single_sign_on:
        raise Http404
    return render(request, "project/accounts/sso_confirm.html")


def refusal(request: HttpRequest, problem: str, status: int = 403) -> HttpResponse:
    return render(request, "project/accounts/sso_refused.html", {"problem": problem}, status=status)
