"""When an address changes, whoever got in by the former one is out: it may have been wrong."""

from collections.abc import Sequence
from typing import Any

from allauth.account.signals import password_reset, password_set
from allauth.mfa.models import Authenticator
from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from project.accounts import authenticators, events, invitations, sessions
from project.accounts.actors import current_actor
from project.accounts.models import (
    HAS_POWER,
    Invitation,
    Tenant,
    User,
    WayIn,
    tenant_saved,
    users_updated,
)
from project.core.addresses import same, spellings
from project.core.text import difference


def tenants_changed(changes: Sequence[tuple[Tenant, str]], *, by_link: bool = False) -> None:
    """Each tenant has just been stored with another address than the former one beside it.

    A link with another address may be a colleague's, so it leaves alone those whom links let in.
    """
    by_id = {tenant.pk: (tenant, former) for tenant, former in changes}
    for tenant, former in changes:
        # An erasure clears an address, and must not write it down again.
        change = {"from": former, "to": tenant.email} if tenant.email else {"to": ""}
        events.record_tenant(tenant, {"email": change})
    for user in User.objects.filter(tenant__in=by_id):
        tenant, former = by_id[user.tenant_id or 0]
        had_former = same(user.email, former)
        is_suspect = WayIn.CODE in user.ways_in or (had_former and not by_link)
        if same(user.email, tenant.email) or not is_suspect:
            continue
        if user.added_itself:
            _shut_out(user, tenant)
        # With an address of its own, it is a colleague's, for whom an admin vouched.
        elif former and had_former and not (user.has_power() or user.uses_single_sign_on):
            _take_address(user)


def orders_moved(
    orders: list[str], former: Tenant, new: Tenant, *, address: str, were_all: bool
) -> None:
    """These orders now belong to the `new` tenant, at `address`. Perhaps they `were_all` it had."""
    before = {"tenant": former.pk, "external_id": former.external_id, "email": former.email}
    after = {"tenant": new.pk, "external_id": new.external_id, "email": address}
    events.record_tenant(former, difference(before, after), orders=orders)
    saw_them = Q(tenant=former)
    is_guest = bool(former.email) and not former.external_id
    if is_guest:
        saw_them |= Q(verified_email__in=spellings(former.email))
    for user in User.objects.filter(saw_them).exclude(tenant=new).exclude(HAS_POWER):
        if not address or not same(user.email, address):
            sessions.sign_out(user)
    # Or another code would open the conversations about those orders again.
    if is_guest and were_all and address and not same(address, former.email):
        former.email = ""
        former.save(update_fields=["email"])


@receiver(tenant_saved)
def tenant_edited(before: Tenant, **kwargs: Any) -> None:
    tenant = Tenant.objects.get(pk=before.pk)
    if tenant.external_id != before.external_id:
        change = {"from": before.external_id, "to": tenant.external_id}
        events.record_tenant(tenant, {"external_id": change})
    if tenant.email != before.email:
        tenants_changed([(tenant, before.email)])


@receiver(users_updated)
def accounts_changed(before: dict[int, dict[str, Any]], **kwargs: Any) -> None:
    former = {pk: values["email"].lower() for pk, values in before.items() if values.get("email")}
    for user in User.objects.filter(pk__in=former):
        if same(user.email, former[user.pk]):
            continue
        if not user.has_power():
            sessions.end_all(user)
        elif user.ways_in and user != current_actor() and not user.uses_single_sign_on:
            sessions.end_all(user, since=user.reset_at if user.ways_in == [WayIn.MAIL] else None)
        else:
            # The address let nobody in, it is their own edit, or their provider vouches for them.
            continue
        if WayIn.MAIL in user.ways_in:
            _undo_mailed_password(user)
        _undo_code(user)
        user.ways_in, user.reset_at = [], None
        user.save(update_fields=["password", "ways_in", "reset_at"])


@receiver([password_reset, password_set])
def reset_by_mail(user: User, **kwargs: Any) -> None:
    """Whoever sets an account's first password came in without one, and so by its address."""
    if WayIn.MAIL not in user.ways_in:
        user.came_in_by(WayIn.MAIL)
        user.reset_at = timezone.now()
        user.save(update_fields=["ways_in", "reset_at"])


def _shut_out(user: User, tenant: Tenant) -> None:
    sessions.end_all(user)
    _undo_code(user)
    account = User.objects.filter(pk=user.pk)
    if tenant.external_id and WayIn.LINK in user.ways_in:
        # The team's site vouched for them, so their requests stand, and its next link works.
        account.update(ways_in=[WayIn.LINK])
    else:
        account.update(tenant=None, former_tenant=tenant, verified_email="", ways_in=[])


def _take_address(user: User) -> None:
    """Or it would go on getting codes and reset links. `accounts_changed` does the rest."""
    # Without the tenant, what a stranger has asked for does not run.
    tenant = None if user.ways_in else user.tenant
    User.objects.filter(pk=user.pk).update(email="", verified_email="", tenant=tenant)


def _undo_mailed_password(user: User) -> None:
    user.set_unusable_password()
    # A factor from before the reset has kept out whoever had only the password.
    since, actor = user.reset_at or user.date_joined, current_actor()
    if not Authenticator.objects.filter(user=user, created_at__lt=since).exists():
        authenticators.remove_all(user, actor=actor)
        for invitation in Invitation.objects.filter(invited_by=user):
            invitations.revoke(invitation, actor=actor)


def _undo_code(user: User) -> None:
    """A code opens no account with a second factor, so any is newer. A passkey signs in alone."""
    if WayIn.CODE in user.ways_in:
        authenticators.remove_all(user, actor=current_actor())
