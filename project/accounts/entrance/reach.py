"""Which routes know a visitor, and which take the widget's credential.

To any other route a visitor is nobody, and the widget is refused. Being listed gives no more than
a hearing: each view still decides what is whose.
"""

from typing import Any, cast

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.messages.storage.session import SessionStorage
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from project.accounts.entrance import visitors
from project.accounts.entrance.credentials import in_widget
from project.accounts.models import User
from project.core.errors import ActionError, ForbiddenError, InvalidError
from project.web.failures import in_plain_text

FIRST_MESSAGE = "assistant:start"
FROM_SIGNED_IN_PAGE = "signed-in"
HANDING_OVER = {"helpdesk:hand_over", "helpdesk:hand_over_new"}
# What counts towards a client's limit.
MESSAGES = {
    *[FIRST_MESSAGE, "assistant:send", "assistant:retry", "helpdesk:reply"],
    *["assistant:attach", *HANDING_OVER],
}

FOR_ONLOOKERS = {"assistant:home", "assistant:list", "assistant:model"}
FOR_STRANGERS = {
    *FOR_ONLOOKERS,
    *[FIRST_MESSAGE, "assistant:conversation", "assistant:transcript", "assistant:send"],
    *["assistant:rename", "assistant:hide", "assistant:rate", "assistant:judge"],
    *["assistant:stop", "assistant:retry", "helpdesk:article", "live", "widget:news"],
}
WITH_AN_ADDRESS = {
    *FOR_STRANGERS,
    *HANDING_OVER,
    *["assistant:keep", "helpdesk:own", "helpdesk:ticket", "helpdesk:reply", "helpdesk:close"],
    *["assistant:attach", "assistant:file", "helpdesk:file"],
    *["widget:identify", "widget:sign_out"],
}
FOR_VISITORS = {*WITH_AN_ADDRESS, "account_logout", "set_language"}
FOR_THE_WIDGET = {
    *WITH_AN_ADDRESS,
    *["assistant:confirm", "assistant:cancel", "approvals:answer"],
    *["entrance:ask_for_code", "entrance:enter_code", "widget:sign_in"],
}


class Middleware(MiddlewareMixin):
    """After the CSRF check, so that no other site can make a visitor."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        route = request.resolver_match.view_name if request.resolver_match else ""
        try:
            if in_widget(request):
                if route not in FOR_THE_WIDGET:
                    raise ForbiddenError(_("That is not allowed."))
                cast(Any, request)._messages = SessionStorage(request)
            return _admit(request, route)
        except ActionError as error:
            return in_plain_text(error.message, error.status)


def _admit(request: HttpRequest, route: str) -> HttpResponse | None:
    user = request.user
    is_message = request.method == "POST" and route in MESSAGES
    if not isinstance(user, User):
        return _admit_stranger(request, route, is_message) if settings.SAYSO_VISITORS else None
    if user.is_visitor and not (settings.SAYSO_VISITORS and route in FOR_VISITORS):
        request.user = AnonymousUser()
    elif user.is_visitor and is_message:
        visitors.count_message(request, user)
    return None


def _admit_stranger(request: HttpRequest, route: str, is_message: bool) -> HttpResponse | None:
    if route not in FOR_STRANGERS | HANDING_OVER or FROM_SIGNED_IN_PAGE in request.GET:
        return None
    stranger = visitors.stranger_of(request)
    if is_message:
        visitors.count_message(request, stranger)
    if route in HANDING_OVER:
        return _ask_for_address(request) if is_message else None
    if not stranger and is_message and route == FIRST_MESSAGE:
        if not request.POST.get("text", "").strip():
            raise InvalidError(_("Write a message first."))
        stranger = visitors.add_stranger(request)
    if stranger or route in FOR_ONLOOKERS:
        request.user = stranger or visitors.onlooker()
    return None


def _ask_for_address(request: HttpRequest) -> HttpResponse:
    request.session[visitors.WANTS_A_PERSON] = True
    return HttpResponseClientRedirect(sign_in_url(request))


def sign_in_url(request: HttpRequest) -> str:
    if settings.SAYSO_SENDS_MAIL:
        return reverse("entrance:ask_for_code")
    return reverse("widget:sign_in" if in_widget(request) else settings.LOGIN_URL)
