"""Ending sessions. They hold names and addresses, and Django keeps them until told otherwise."""

from datetime import datetime
from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models import F
from django.dispatch import receiver

from project.accounts.models import User, users_updated
from project.core.text import scalars
from project.runtime import live
from project.signals import erasing_person
from project.web.streams import CLOSE


def sign_out(user: User) -> None:
    """End every session and live stream of theirs, in the caller's transaction."""
    User.objects.filter(pk=user.pk).update(sign_outs=F("sign_outs") + 1)
    live.publish_on_commit(live.user_topic(user.pk), CLOSE)


def end_all(user: User, *, since: datetime | None = None) -> None:
    """Sign them out and revoke their tokens, or only those made `since`."""
    sign_out(user)
    (user.tokens.filter(created_at__gte=since) if since else user.tokens.all()).delete()


@receiver(users_updated)
def end_with_deactivation(before: dict[int, dict[str, Any]], **kwargs: Any) -> None:
    """Or reactivating an account would bring them all back."""
    were_active = [pk for pk, values in before.items() if values.get("is_active")]
    for user in User.objects.filter(pk__in=were_active, is_active=False):
        end_all(user)


def forget_expired() -> None:
    """A periodic job."""
    SessionStore.clear_expired()


@receiver(erasing_person)
def forget(person: User, **kwargs: Any) -> None:
    """Their own sessions, and those in which they had begun to sign in."""
    addresses = person.addresses
    if person.is_visitor and not addresses:
        # Their session holds only their id, and there may be thousands of them to erase.
        return

    def is_theirs(data: dict[str, Any]) -> bool:
        mentioned = {text.lower() for text in scalars(data)}
        return data.get(SESSION_KEY) == str(person.pk) or bool(addresses & mentioned)

    theirs = [row.pk for row in Session.objects.iterator() if is_theirs(row.get_decoded())]
    Session.objects.filter(pk__in=theirs).delete()
