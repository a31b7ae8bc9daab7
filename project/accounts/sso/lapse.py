"""The provider never tells us that someone has left, so its word for staff lasts half a day."""

from datetime import datetime, timedelta

from django.conf import settings
from django.contrib import auth
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from project.accounts.models import HAS_POWER, User
from project.core.middleware import Handler, as_middleware
from project.runtime import live
from project.web.streams import CLOSE, LIFETIME_SECONDS

HOURS = 12


def has_lapsed(user: User) -> bool:
    is_recent = user.last_login and user.last_login > _cutoff()
    return not is_recent and _linked_staff().filter(pk=user.pk).exists()


@as_middleware
def middleware(get_response: Handler, request: HttpRequest) -> HttpResponse:
    if settings.SAYSO_OIDC_URL and request.user.is_authenticated and has_lapsed(request.user):
        auth.logout(request)
    return get_response(request)


def close_streams() -> None:
    """A periodic job, since a stream is authorised only when it opens."""
    cutoff = _cutoff()
    may_be_streaming = (cutoff - timedelta(seconds=LIFETIME_SECONDS), cutoff)
    for user in _linked_staff().filter(last_login__range=may_be_streaming).distinct():
        live.publish(live.user_topic(user.pk), CLOSE)


def _cutoff() -> datetime:
    return timezone.now() - timedelta(hours=HOURS)


def _linked_staff() -> QuerySet[User]:
    staff = User.objects.filter(HAS_POWER, socialaccount__isnull=False)
    return staff if settings.SAYSO_OIDC_URL else staff.none()
