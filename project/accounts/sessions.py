"""Ending sessions. They hold names and addresses, and Django keeps them until told otherwise."""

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


def end_all(user: User) -> None:
    """End every session, live stream and token of theirs, in the caller's transaction."""
    User.objects.filter(pk=user.pk).update(sign_outs=F("sign_outs") + 1)
    user.tokens.all().delete()
    live.publish_on_commit(live.user_topic(user.pk), CLOSE)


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
    addresses = {person.email.lower(), person.verified_email}

    def is_theirs(data: dict[str, Any]) -> bool:
        mentioned = {text.lower() for text in scalars(data)}
        return data.get(SESSION_KEY) == str(person.pk) or bool(addresses & mentioned)

    theirs = [row.pk for row in Session.objects.iterator() if is_theirs(row.get_decoded())]
    Session.objects.filter(pk__in=theirs).delete()
