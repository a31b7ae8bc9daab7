"""The provider never tells us that someone has left, so its word lasts only for a while."""

from datetime import timedelta

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from project.accounts.models import HAS_POWER, User
from project.core.middleware import Handler, as_middleware
from project.runtime import live
from project.web.streams import CLOSE, LIFETIME_SECONDS

FOR_STAFF = timedelta(hours=12)
FOR_CUSTOMERS = timedelta(days=14)


def has_lapsed(user: User) -> bool:
    """Then neither their sessions nor their tokens work, until they sign in again."""
    if not settings.SAYSO_OIDC_URL or _signed_in_within(user, FOR_STAFF):
        return False
    if not user.uses_single_sign_on:
        return False
    return user.has_power() or not _signed_in_within(user, FOR_CUSTOMERS)


@as_middleware
def middleware(get_response: Handler, request: HttpRequest) -> HttpResponse:
    if settings.SAYSO_OIDC_URL and request.user.is_authenticated and has_lapsed(request.user):
        auth.logout(request)
    return get_response(request)


def close_streams() -> None:
    """A periodic job, since a stream is authorised only when it opens."""
    if not settings.SAYSO_OIDC_URL:
        return
    cutoff = timezone.now() - FOR_STAFF
    may_be_streaming = (cutoff - timedelta(seconds=LIFETIME_SECONDS), cutoff)
    staff = User.objects.filter(HAS_POWER, socialaccount__isnull=False)
    for user in staff.filter(last_login__range=may_be_streaming).distinct():
        live.publish(live.user_topic(user.pk), CLOSE)


def _signed_in_within(user: User, period: timedelta) -> bool:
    return user.last_login is not None and user.last_login > timezone.now() - period
