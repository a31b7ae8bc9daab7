"""Which account a proved address leads to. It is never one with any power."""

import secrets

from django.contrib.auth.backends import BaseBackend
from django.db import transaction
from django.db.models import F, Q
from django.utils.translation import gettext as _

from project.accounts.models import HAS_POWER, Tenant, User, WayIn
from project.core.addresses import same, spellings
from project.core.errors import ForbiddenError

# A link or a code would get round their second factor, or their provider.
IS_GUARDED = Q(authenticator__isnull=False) | Q(socialaccount__isnull=False)
BARRED = HAS_POWER | IS_GUARDED | Q(is_active=False)


class CustomerBackend(BaseBackend):
    """Holds the sessions that began with a link or a code. Gaining any power ends them."""

    def get_user(self, user_id: int) -> User | None:
        account = User.objects.filter(pk=user_id)
        return None if account.filter(BARRED).exists() else account.first()


def is_barred(email: str) -> bool:
    # A second account would get round a ban, or let a supervisor approve their own request.
    return User.objects.at_address(email).filter(BARRED).exists()


def is_known(email: str) -> bool:
    """Whether this address may sign in by code."""
    return not is_barred(email) and bool(_made_by_admin(email) or _tenant_at(email))


@transaction.atomic
def admit(email: str, tenant: Tenant | None = None, *, name: str = "") -> User:
    """The account of whoever has just proved `email`, made if need be.

    A link names the tenant. For a code, it is the one that has this address.
    """
    way = WayIn.LINK if tenant else WayIn.CODE
    user = None if tenant else _made_by_admin(email)
    tenant = tenant or (user.tenant if user else _tenant_at(email))
    # Locked, so that two first sign-ins at once make one account, and a correction misses none.
    tenant = tenant and Tenant.objects.select_for_update(no_key=True).get(pk=tenant.pk)
    is_theirs = tenant and (user or way == WayIn.LINK or same(tenant.email, email))
    if not is_theirs or is_barred(email):
        raise ForbiddenError(_("This account cannot sign in this way."))
    accounts = User.objects.at_address(email)
    user = (
        user
        or accounts.filter(tenant=tenant).first()
        or accounts.filter(tenant=None, former_tenant=tenant).first()
        # A guest who now has an id keeps their conversations.
        or accounts.filter(tenant__external_id="", tenant__email__in=spellings(email)).first()
        or _new(email, name)
    )
    user.tenant, user.verified_email = tenant, email
    user.came_in_by(way)
    user.save()
    return user


def _made_by_admin(email: str) -> User | None:
    return User.objects.at_address(email).filter(added_itself=False).exclude(tenant=None).first()


def _tenant_at(email: str) -> Tenant | None:
    """One with an id before one without, and of several, the one that used the address last."""
    tenants = Tenant.objects.filter(email__in=spellings(email))
    latest = tenants.order_by(F("email_as_of").desc(nulls_last=True), "pk")
    return latest.exclude(external_id="").first() or latest.first()


def _new(email: str, name: str) -> User:
    first_name, _space, last_name = name.partition(" ")
    user = User(
        username=f"customer-{secrets.token_hex(8)}",
        email=email,
        first_name=first_name[:150],
        last_name=last_name[:150],
        added_itself=True,
    )
    user.set_unusable_password()
    return user
