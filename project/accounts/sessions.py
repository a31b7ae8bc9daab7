"""Sessions hold names and addresses, and Django keeps them until it is told otherwise."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.dispatch import receiver

from project.accounts.models import User
from project.signals import erasing_person
from project.text import scalars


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
