"""Inviting someone to make an account, with the roles and tenant that it will have."""

import logging
import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from project.accounts.actors import acting
from project.accounts.models import Invitation, Tenant, User, WayIn
from project.audit.record import record
from project.core.addresses import spellings
from project.core.errors import ConflictError, ForbiddenError, NotFoundError
from project.core.text import sha256
from project.runtime import mail
from project.signals import erasing_person

logger = logging.getLogger(__name__)

LIFETIME = timedelta(days=7)


@transaction.atomic
def invite(
    email: str, *, groups: Collection[Group], tenant: Tenant | None, is_admin: bool, actor: User
) -> str:
    """Gives the link's secret. It replaces the actor's earlier invitation to that address."""
    email = email.lower()
    _check(actor, email, groups, tenant, is_admin)
    for earlier in Invitation.objects.filter(email__in=spellings(email), invited_by=actor):
        revoke(earlier, actor=actor)
    secret = secrets.token_urlsafe(32)
    invitation = Invitation.objects.create(
        email=email,
        tenant=tenant,
        is_admin=is_admin,
        hash=sha256(secret),
        invited_by=actor,
        expires_at=timezone.now() + LIFETIME,
    )
    invitation.groups.set(groups)
    record("invitation.created", actor=actor, **_details(invitation))
    return secret


def send(email: str, link: str, *, actor: User) -> bool:
    """Says whether a mail server took it."""
    if not settings.SAYSO_SENDS_MAIL:
        return False
    names = {"name": settings.SAYSO_NAME, "inviter": actor, "link": link, "days": LIFETIME.days}
    body = render_to_string("project/accounts/invitation.txt", names)
    try:
        mail.message(email, _("You are invited to %(name)s") % names, body).send()
    except OSError:
        logger.exception("An invitation could not be sent.")
        return False
    return True


@transaction.atomic
def revoke(invitation: Invitation, *, actor: User | None) -> None:
    record("invitation.revoked", actor=actor, **_details(invitation))
    invitation.delete()


def find(secret: str) -> Invitation:
    live = Invitation.objects.filter(hash=sha256(secret), expires_at__gt=timezone.now())
    if not (invitation := live.first()):
        raise _gone()
    # An invitation gives no more than its sender could give today.
    groups = list(invitation.groups.all())
    try:
        _check(
            invitation.invited_by, invitation.email, groups, invitation.tenant, invitation.is_admin
        )
    except ForbiddenError:
        raise _gone() from None
    return invitation


@transaction.atomic
def accept(secret: str, user: User) -> None:
    """Save a new `user`, who has a username and a password, as the invitation describes."""
    invitation = find(secret)
    groups, details = list(invitation.groups.all()), _details(invitation)
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise _gone()
    user.email, user.tenant = invitation.email, invitation.tenant
    user.is_staff = user.is_superuser = invitation.is_admin
    user.came_in_by(WayIn.MAIL)
    with acting(lambda: invitation.invited_by):
        user.save()
        user.groups.set(groups)
    record("invitation.accepted", actor=user, **details)


def may_invite(user: User) -> bool:
    return user.may("accounts.add_invitation")


def grantable_groups(user: User) -> QuerySet[Group]:
    return (Group.objects if user.is_superuser else user.groups).order_by("name")


def _check(
    inviter: User, email: str, groups: Collection[Group], tenant: Tenant | None, is_admin: bool
) -> None:
    if not may_invite(inviter):
        raise ForbiddenError(_("You may not invite people."))
    is_their_own = (
        not is_admin and tenant in (None, inviter.tenant) and {*groups} <= {*inviter.groups.all()}
    )
    if not (inviter.is_superuser or is_their_own):
        raise ForbiddenError(_("You can give only your own roles and your own tenant."))
    if User.objects.at_address(email).exists():
        raise ConflictError(_("An account already has this address."))


def _gone() -> NotFoundError:
    return NotFoundError(_("It has been used, has expired or was withdrawn."))


def _details(invitation: Invitation) -> dict[str, Any]:
    return {
        "invitation": invitation.pk,
        "email": invitation.email,
        "groups": sorted(group.name for group in invitation.groups.all()),
        "tenant": invitation.tenant_id,
        "is_admin": invitation.is_admin,
    }


@receiver(erasing_person)
def forget(person: User, **kwargs: Any) -> None:
    Invitation.objects.filter(email__in=person.addresses).delete()
