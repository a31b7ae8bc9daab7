import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from project.accounts import fresh_sign_in
from project.accounts.models import User

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_login_redirect_url(self, request: HttpRequest) -> str:
        is_supervisor = request.user.is_authenticated and request.user.is_supervisor
        return reverse("approvals:queue" if is_supervisor else "assistant:home")

    def pre_login(self, request: HttpRequest, user: Any, **kwargs: Any) -> Any:
        # A password or a passkey would outlast the provider's say-so.
        if user.uses_single_sign_on and "sociallogin" not in (kwargs["signal_kwargs"] or {}):
            messages.error(request, _("This account signs in through single sign-on."))
            return redirect("account_login")
        return super().pre_login(request, user, **kwargs)

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        # To allauth, someone who signed in a moment ago has yet to confirm it.
        is_required = super().is_reauthentication_required(app=app, **kwargs)
        return is_required and not fresh_sign_in.is_fresh(self.request)

    def get_reauthentication_methods(self, user: Any) -> list[dict[str, Any]]:
        methods = super().get_reauthentication_methods(user)
        if isinstance(user, User) and user.uses_single_sign_on:
            description = _("Use single sign-on")
            methods.append({"id": "sso", "description": description, "url": reverse("sso_confirm")})
        return methods

    def send_mail(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().send_mail(*args, **kwargs)
        except OSError:
            # An error page would tell a stranger that the address has an account.
            logger.exception("A password reset could not be sent.")
