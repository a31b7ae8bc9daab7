"""Which account the provider's answer leads to, and what that account may then do."""

import secrets
from dataclasses import dataclass
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import Group
from django.db import transaction
from django.utils.translation import gettext as _

from project.accounts import sessions
from project.accounts.actors import acting
from project.accounts.customers import Customer, ensure_tenants
from project.accounts.models import User
from project.accounts.sso.grants import Grant
from project.audit.record import record
from project.core.errors import ForbiddenError


@dataclass(frozen=True)
class Identity:
    """What the provider says about someone."""

    email: str
    is_verified: bool
    username: str
    first_name: str
    last_name: str
    # Only those that are mapped.
    groups: list[str]

    @classmethod
    def of(cls, account: SocialAccount) -> "Identity":
        signed, fetched = account.extra_data["id_token"], account.extra_data.get("userinfo", {})
        claims: dict[str, Any] = fetched | signed
        # An address and the word that it is verified must come from the same answer.
        addressed = fetched if "email" in fetched else signed
        groups = claims.get(settings.SAYSO_OIDC_GROUPS_CLAIM)
        groups = groups if isinstance(groups, list) else [groups]
        return cls(
            email=str(addressed.get("email") or "").lower(),
            is_verified=addressed.get("email_verified") in (True, "true"),
            username=str(claims.get("preferred_username") or claims.get("email") or "user")[:140],
            first_name=str(claims.get("given_name") or claims.get("name") or "")[:150],
            last_name=str(claims.get("family_name") or "")[:150],
            groups=[name for name in settings.SAYSO_OIDC_GROUPS if name in groups],
        )


def admit(account: SocialAccount) -> User:
    """The account behind this identity, made or linked if need be, with today's roles."""
    identity, known = Identity.of(account), account.user if account.pk else None
    with acting(lambda: None):
        try:
            if identity.groups:
                return _admit(account, identity, known)
            if known:
                _shut_out(known)
            raise ForbiddenError(_("You are in no group that has access here."))
        except ForbiddenError as error:
            record("user.sign_in_failed", actor=None, subject=known, cause=error.message)
            raise


@transaction.atomic
def unlink(user: User, *, actor: User) -> None:
    if SocialAccount.objects.filter(user=user).delete()[0]:
        record("user.sso_unlinked", actor=actor, subject=user)
        # They rest on the provider's word, and would no longer lapse.
        sessions.end_all(user)


@transaction.atomic
def _admit(account: SocialAccount, identity: Identity, known: User | None) -> User:
    grant = _combined([settings.SAYSO_OIDC_GROUPS[name] for name in identity.groups])
    user = known or _with_same_address(identity, grant) or _new(identity)
    if not user.is_active:
        raise ForbiddenError(_("Your account here has been deactivated."))
    if not known:
        user.set_unusable_password()
        user.added_itself = False
    _apply(user, grant)
    if not known:
        account.user = user
        account.save()
    record("user.sso_admitted", actor=user, groups=identity.groups, is_first=not known)
    return user


def _combined(grants: list[Grant]) -> Grant:
    tenants = {grant.tenant for grant in grants if grant.tenant}
    if len(tenants) > 1:
        raise ForbiddenError(_("Your groups belong to more than one customer."))
    return Grant(
        roles=sorted({role for grant in grants for role in grant.roles}),
        tenant=min(tenants, default=""),
        admin=any(grant.admin for grant in grants),
    )


def _with_same_address(identity: Identity, grant: Grant) -> User | None:
    users = list(User.objects.at_address(identity.email)) if identity.email else []
    if not users:
        return None
    # Nor is a second account made: it would let someone approve their own request.
    if not identity.is_verified:
        raise ForbiddenError(
            _("An account here has your address, which your provider has not verified.")
        )
    if len(users) > 1 or SocialAccount.objects.filter(user=users[0]).exists():
        raise ForbiddenError(_("Your address belongs to another account here."))
    if users[0].is_superuser and not grant.admin:
        raise ForbiddenError(
            _("Your address is an admin's, but your groups are not. Sign in with your password.")
        )
    return users[0]


def _new(identity: Identity) -> User:
    username = User.normalize_username(identity.username)
    if User.objects.filter(username__iexact=username).exists():
        username += f"-{secrets.token_hex(4)}"
    return User(
        username=username,
        email=identity.email if identity.is_verified else "",
        first_name=identity.first_name,
        last_name=identity.last_name,
    )


def _apply(user: User, grant: Grant) -> None:
    groups = Group.objects.filter(name__in=grant.roles)
    # Leaving one out could give more, not less: an auditor changes nothing.
    if missing := set(grant.roles) - {group.name for group in groups}:
        message = _("Your groups give the role “%(role)s”, which does not exist here.")
        raise ForbiddenError(message % {"role": min(missing)})
    tenants = ensure_tenants([Customer(external_id=grant.tenant)] if grant.tenant else [])
    user.tenant_id = min(tenants.values(), default=None)
    user.is_staff = user.is_superuser = grant.admin
    user.save()
    user.groups.set(groups)


@transaction.atomic
def _shut_out(user: User) -> None:
    _apply(user, Grant())
    sessions.end_all(user)
