"""When an address changes, whoever got in by the former one is out: it may have been wrong."""

from collections.abc import Sequence
from typing import Any

from allauth.account.signals import password_reset
from django.dispatch import receiver

from project.accounts import events, second_factor, sessions
from project.accounts.models import HAS_POWER, Tenant, User, WayIn, tenant_saved, users_updated


def tenants_changed(changes: Sequence[tuple[Tenant, str]], *, by_link: bool = False) -> None:
    """Each tenant has just been stored with another address than the former one beside it.

    A link with another address may be a colleague's, so it leaves alone those whom links let in.
    """
    by_id = {tenant.pk: (tenant, former) for tenant, former in changes}
    for tenant, former in changes:
        # An erasure clears an address, and must not write it down again.
        change = {"from": former, "to": tenant.email} if tenant.email else {"to": ""}
        events.record_tenant(tenant, email=change)
    # An account that an admin made has its tenant from that admin, not from the address.
    for user in User.objects.filter(tenant__in=by_id, added_itself=True):
        tenant, former = by_id[user.tenant_id or 0]
        address = user.email.lower()
        is_suspect = WayIn.CODE in user.ways_in or (address == former and not by_link)
        if address == tenant.email or not is_suspect:
            continue
        sessions.end_all(user)
        account = User.objects.filter(pk=user.pk)
        if tenant.external_id and WayIn.LINK in user.ways_in:
            # The team's site vouched for them, so their requests stand, and its next link works.
            account.update(ways_in=[WayIn.LINK])
        else:
            account.update(tenant=None, former_tenant=tenant, verified_email="", ways_in=[])


@receiver(tenant_saved)
def tenant_edited(before: Tenant, **kwargs: Any) -> None:
    tenant = Tenant.objects.get(pk=before.pk)
    if tenant.external_id != before.external_id:
        change = {"from": before.external_id, "to": tenant.external_id}
        events.record_tenant(tenant, external_id=change)
    if tenant.email != before.email:
        tenants_changed([(tenant, before.email)])


@receiver(users_updated)
def accounts_changed(before: dict[int, dict[str, Any]], **kwargs: Any) -> None:
    former = {pk: values["email"].lower() for pk, values in before.items() if values.get("email")}
    # Staff are cut off by deactivating them.
    for user in User.objects.filter(pk__in=former).exclude(HAS_POWER):
        if user.email.lower() == former[user.pk]:
            continue
        sessions.end_all(user)
        if WayIn.MAIL in user.ways_in:
            user.set_unusable_password()
            second_factor.remove_all(user, actor=events.current_actor())
        user.ways_in = []
        user.save(update_fields=["password", "ways_in"])


@receiver(password_reset)
def reset_by_mail(user: User, **kwargs: Any) -> None:
    user.came_in_by(WayIn.MAIL)
    user.save(update_fields=["ways_in"])
