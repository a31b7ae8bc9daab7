"""Removing people's second factors, and recording what happens to them."""

from typing import Any

from allauth.mfa import signals
from allauth.mfa.models import Authenticator
from django.db import transaction
from django.dispatch import receiver

from project.accounts.models import User
from project.audit.record import record


@transaction.atomic
def remove_all(user: User, *, actor: User | None) -> None:
    """For someone who has lost theirs."""
    for factor in Authenticator.objects.filter(user=user):
        remove(factor, actor=actor)


def remove(factor: Authenticator, *, actor: User | None) -> None:
    record("user.factor_removed", actor=actor, subject=factor.user, factor=factor.type)
    factor.delete()


@receiver([signals.authenticator_added, signals.authenticator_reset])
def added(user: User, authenticator: Authenticator, **kwargs: Any) -> None:
    record("user.factor_added", actor=user, factor=authenticator.type)


@receiver(signals.authenticator_removed)
def removed(user: User, authenticator: Authenticator, **kwargs: Any) -> None:
    record("user.factor_removed", actor=user, factor=authenticator.type)


@receiver(signals.authentication_failed)
def failed(user: User, **kwargs: Any) -> None:
    record("user.sign_in_failed", actor=None, subject=user, cause="second factor")
