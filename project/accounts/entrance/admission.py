"""Which account a proved address leads to. It is never one with any power."""

import secrets

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.backends import BaseBackend
from django.db import transaction
from django.db.models import F, Q
from django.http import HttpRequest
from django.utils.translation import gettext as _

from project.accounts.entrance import visitors
from project.accounts.models import HAS_POWER, Tenant, User, WayIn
from project.core.addresses import same, spellings
from project.core.database import take_turns
from project.core.errors import ForbiddenError

# A link or a code would get round their second factor, or their provider.
IS_GUARDED = Q(authenticator__isnull=False) | Q(socialaccount__isnull=False)
BARRED = HAS_POWER | IS_GUARDED | Q(is_active=False)


class CustomerBackend(BaseBackend):
    """Holds the sessions that began with a link or a code. Gaining any power ends them."""

    def get_user(self, user_id: int) -> User | None:
        account = User.objects.filter(pk=user_id)
        return None if account.filter(BARRED).exists() else account.first()


def sign_in(request: HttpRequest, user: User) -> None:
    auth.login(request, user, backend=f"{__name__}.{CustomerBackend.__name__}")


def is_barred(email: str) -> bool:
    # A second account would get round a ban, or let a supervisor approve their own request.
    found = [User.objects.at_address(email), visitors.at_address(email)]
    return any(accounts.filter(BARRED).exists() for accounts in found)


def may_have_code(email: str) -> bool:
    is_welcome = settings.SAYSO_VISITORS or _made_by_admin(email) or _tenant_at(email)
    return bool(is_welcome) and not is_barred(email)


@transaction.atomic
def admit(email: str, tenant: Tenant | None = None, *, name: str = "") -> User:
    """The account of whoever has just proved `email`, made if need be.

    A link names the tenant. For a code, it is the one that has this address. With none, they
    are a visitor.
    """
    way = WayIn.LINK if tenant else WayIn.CODE
    user = None if tenant else _made_by_admin(email)
    tenant = tenant or (user.tenant if user else _tenant_at(email))
    if not tenant and settings.SAYSO_VISITORS and not is_barred(email):
        return _admit_visitor(email)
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
        # So does a visitor who has become a customer.
        or visitors.at_address(email).first()
        or _new(email, name)
    )
    if user.is_visitor:
        user.is_visitor, user.email = False, email
        user.first_name, user.last_name = _names(name)
    user.tenant, user.verified_email = tenant, email
    user.came_in_by(way)
    user.save()
    return user


def _admit_visitor(email: str) -> User:
    """It has no `email`, so no reset link, invitation or single sign-on leads to it."""
    take_turns()
    visitor = visitors.at_address(email).first() or visitors.new()
    visitor.verified_email = email
    visitor.came_in_by(WayIn.CODE)
    visitor.save()
    return visitor


def _made_by_admin(email: str) -> User | None:
    return User.objects.at_address(email).filter(added_itself=False).exclude(tenant=None).first()


def _tenant_at(email: str) -> Tenant | None:
    """One with an id before one without, and of several, the one that used the address last."""
    tenants = Tenant.objects.filter(email__in=spellings(email))
    latest = tenants.order_by(F("email_as_of").desc(nulls_last=True), "pk")
    return latest.exclude(external_id="").first() or latest.first()


def _names(name: str) -> tuple[str, str]:
    first_name, _space, last_name = name.partition(" ")
    return first_name[:150], last_name[:150]


def _new(email: str, name: str) -> User:
    first_name, last_name = _names(name)
    user = User(
        username=f"customer-{secrets.token_hex(8)}",
        email=email,
        first_name=first_name,
        last_name=last_name,
        added_itself=True,
    )
    user.set_unusable_password()
    return user
