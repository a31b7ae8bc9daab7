"""People who chat without an account.

A stranger has proved no address. Their session names them, but is not signed in: so any way of
signing in still knows them afterwards, and can offer to keep their conversations.
"""

import secrets

from allauth.core import ratelimit
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import get_language, gettext_noop

from project.accounts import rates
from project.accounts.entrance import credentials
from project.accounts.models import User
from project.core.addresses import spellings
from project.core.errors import LimitError

STRANGER = "stranger"
# Set while a stranger who asked for a person proves their address.
WANTS_A_PERSON = "wants_a_person"
TOO_MANY = gettext_noop("Too many messages have come from your network. Sign in, or try later.")


def strangers() -> QuerySet[User]:
    return User.objects.filter(is_visitor=True, verified_email="", became=None)


def at_address(email: str) -> QuerySet[User]:
    return User.objects.filter(is_visitor=True, verified_email__in=spellings(email)).order_by("pk")


def stranger_of(request: HttpRequest) -> User | None:
    """For as long as in the widget: a cookie lasts until other people have used the browser."""
    pk = settings.SAYSO_VISITORS and request.session.get(STRANGER)
    recent = strangers().filter(date_joined__gt=timezone.now() - credentials.LIFETIME)
    return recent.filter(pk=pk, is_active=True).first() if pk else None


def onlooker() -> User:
    """Stands for someone who has not written yet. It has no row, and owns nothing."""
    return User(pk=0, is_visitor=True)


def new() -> User:
    visitor = User(
        username=f"visitor-{secrets.token_hex(8)}",
        is_visitor=True,
        added_itself=True,
        language=get_language() or settings.LANGUAGE_CODE,
    )
    visitor.set_unusable_password()
    return visitor


def add_stranger(request: HttpRequest) -> User:
    stranger = new()
    stranger.save()
    request.session.cycle_key()
    request.session[STRANGER] = stranger.pk
    return stranger


def count_message(request: HttpRequest, visitor: User | None) -> None:
    """By the client's address, since anyone can be many visitors."""
    if ratelimit.consume(request, action="visitor_message"):
        return
    if not visitor:
        raise LimitError(TOO_MANY)
    with rates.recording_limits(visitor):
        raise LimitError(TOO_MANY)
