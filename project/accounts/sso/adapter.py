import logging
from typing import Any

from allauth.account.signals import user_logged_in
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.base.constants import AuthProcess
from allauth.socialaccount.providers.base.provider import ProviderException
from django.contrib.auth.models import update_last_login
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.translation import gettext as _

from project.accounts import fresh_sign_in
from project.accounts.models import User
from project.accounts.sso import admission
from project.accounts.sso.views import refusal
from project.core.errors import ForbiddenError
from project.core.text import sha256

logger = logging.getLogger(__name__)


class SocialAccountAdapter(DefaultSocialAccountAdapter):
    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> Any:
        account = sociallogin.account
        signed = account.extra_data.get("id_token")
        if not signed or signed.get("sub") != account.uid:
            raise ProviderException
        # A subject is unique only within its issuer, and the setting may come to name another.
        account.uid = sha256(f"{signed['iss']} {account.uid}")
        return sociallogin.user

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        try:
            if sociallogin.state["process"] == AuthProcess.REDIRECT:
                _confirm(request, sociallogin)
            else:
                sociallogin.user = admission.admit(sociallogin.account)
        except ForbiddenError as error:
            raise ImmediateHttpResponse(refusal(request, error.message)) from None

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        if exception := kwargs.get("exception"):
            logger.error("The provider's answer could not be used.", exc_info=exception)
        problem = _("The sign-in was cancelled, took too long, or was refused by the provider.")
        raise ImmediateHttpResponse(refusal(request, problem))


def _confirm(request: HttpRequest, sociallogin: SocialLogin) -> None:
    if sociallogin.user != request.user:
        raise ForbiddenError(_("You signed in there as somebody else."))
    user = admission.admit(sociallogin.account)
    # The provider has vouched for them anew, which puts off the lapse.
    update_last_login(User, user)
    if not fresh_sign_in.is_recent(_proved_at(sociallogin)):
        raise ForbiddenError(_("The provider did not say that you have just signed in again."))
    request.session[fresh_sign_in.PROVIDER_PROOF] = _proved_at(sociallogin)


@receiver(user_logged_in)
def signed_in(request: HttpRequest, sociallogin: SocialLogin | None = None, **kwargs: Any) -> None:
    if sociallogin:
        request.session[fresh_sign_in.PROVIDER_PROOF] = _proved_at(sociallogin)


def _proved_at(sociallogin: SocialLogin) -> float:
    return float(sociallogin.account.extra_data["id_token"].get("auth_time") or 0)
