"""Whose language and time zone apply: a visitor's, a recipient's, or the site's own.

Workers run in the site's. So do tools, and whatever is counted by the day.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime, time
from functools import cache
from typing import TYPE_CHECKING
from zoneinfo import available_timezones

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone, translation
from django.utils.cache import patch_vary_headers

from project.core.middleware import Handler, as_middleware

if TYPE_CHECKING:
    # django-stubs makes this the project's user model, which is in a layer above.
    from django.contrib.auth.models import _User as User

# Set by sayso/shell.js.
ZONE_COOKIE = "time_zone"

known_zones = cache(available_timezones)


@contextmanager
def using(language: str = "", zone: str = "") -> Iterator[None]:
    """The site's own stands in for either that is left out."""
    with (
        translation.override(language or settings.LANGUAGE_CODE),
        timezone.override(zone if zone and zone in known_zones() else None),
    ):
        yield


def writing_to(user: "User | None") -> AbstractContextManager[None]:
    return using(user.language, user.time_zone) if user else using()


def site_today() -> date:
    return site_day(timezone.now())


def site_day(moment: datetime) -> date:
    return timezone.localdate(moment, timezone.get_default_timezone())


def site_midnight(day: date) -> datetime:
    """When that day begins."""
    return datetime.combine(day, time(), timezone.get_default_timezone())


def wording(context: str, key: str, default: str) -> str:
    """The catalogue's words for a name or a code that a tool uses, if it has any."""
    translated = translation.pgettext(context, key)
    return default if translated == key else translated


@as_middleware
def middleware(get_response: Handler, request: HttpRequest) -> HttpResponse:
    """Unlike Django's LocaleMiddleware, it knows the user, and leaves nothing active after."""
    language = translation.get_language_from_request(request)
    zone = request.COOKIES.get(ZONE_COOKIE, "")
    if (user := request.user).is_authenticated:
        _remember(user, language, zone, settings.LANGUAGE_COOKIE_NAME in request.COOKIES)
        language, zone = user.language, user.time_zone
    with using(language, zone):
        response = get_response(request)
    patch_vary_headers(response, ["Accept-Language"])
    return response


def _remember(user: "User", language: str, zone: str, is_chosen: bool) -> None:
    """A language chosen with the switch outranks what any browser asks for."""
    seen: dict[str, object] = {}
    if is_chosen or not user.chose_language:
        seen |= {"language": language, "chose_language": is_chosen}
    if zone and zone in known_zones():
        seen["time_zone"] = zone
    if changed := {name: value for name, value in seen.items() if getattr(user, name) != value}:
        for name, value in changed.items():
            setattr(user, name, value)
        user.save(update_fields=changed)
