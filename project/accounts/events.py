"""Events for sign-ins and for changes to who may do what.

They hang on the models' signals, so the admin, a command and the shell are all recorded. The
actor is whoever made the current request, or nobody outside one.
"""

from typing import Any

from allauth.core.internal.httpkit import get_client_ip
from django.contrib.auth import signals as auth
from django.contrib.auth.models import Group, Permission
from django.db.models import Model, Q, signals
from django.dispatch import receiver
from django.http import HttpRequest

from project.accounts.actors import current_actor
from project.accounts.models import WATCHED, ApiToken, Tenant, User, users_updated
from project.audit.record import record


def _record(kind: str, subject: User | None = None, **details: Any) -> None:
    record(kind, actor=current_actor(), subject=subject, **details)


def record_tenant(tenant: Tenant, changes: dict[str, Any], **details: Any) -> None:
    customer = {"tenant": tenant.pk, "customer_id": tenant.external_id}
    _record("tenant.changed", None, changes=changes, **customer, **details)


# Signing in


@receiver(auth.user_logged_in)
def signed_in(request: HttpRequest, user: User, **kwargs: Any) -> None:
    record("user.signed_in", actor=user, address=_address(request))


@receiver(auth.user_logged_out)
def signed_out(user: User | None, **kwargs: Any) -> None:
    if user:
        record("user.signed_out", actor=user)


@receiver(auth.user_login_failed)
def sign_in_failed(
    credentials: dict[str, Any], request: HttpRequest | None = None, **kwargs: Any
) -> None:
    # What was typed is not kept: people type passwords into the wrong field.
    typed = credentials.get("username") or credentials.get("email")
    named = User.objects.filter(Q(username__iexact=typed) | Q(email__iexact=typed))
    user = named.first() if typed else None
    record("user.sign_in_failed", actor=None, subject=user, address=_address(request))


def _address(request: HttpRequest | None) -> str | None:
    # As the rate limits find it: behind a proxy, REMOTE_ADDR is the proxy's.
    return get_client_ip(request) if request else None


# Accounts


@receiver(signals.post_save, sender=User)
def user_saved(instance: User, created: bool, raw: bool, **kwargs: Any) -> None:
    if created and not raw:
        access = {name: getattr(instance, name) for name in ["is_staff", "is_superuser"]}
        _record("user.created", instance, is_active=instance.is_active, **access)


@receiver(users_updated)
def user_changed(before: dict[int, dict[str, Any]], **kwargs: Any) -> None:
    # Only these, since a migration's changes come here too, before later columns exist.
    for user in User.objects.filter(pk__in=before).only(*WATCHED):
        changes = {
            name: {"from": old, "to": getattr(user, name)}
            for name, old in before[user.pk].items()
            if old != getattr(user, name)
        }
        if changes.pop("password", None):
            _record("user.password_changed", user)
        if changes.pop("is_active", None):
            _record("user.activated" if user.is_active else "user.deactivated", user)
        if changes:
            _record("user.changed", user, changes=changes)


@receiver(signals.pre_delete, sender=User)
def user_deleted(instance: User, **kwargs: Any) -> None:
    _record("user.deleted", instance)


@receiver(signals.post_save, sender=ApiToken)
def token_saved(instance: ApiToken, created: bool, raw: bool, **kwargs: Any) -> None:
    if not raw:
        kind = "token.created" if created else "token.changed"
        terms = {"scopes": instance.scopes, "expires_at": instance.expires_at}
        _record(kind, instance.user, token=instance.pk, **terms)


@receiver(signals.pre_delete, sender=ApiToken)
def token_deleted(instance: ApiToken, **kwargs: Any) -> None:
    _record("token.revoked", instance.user, token=instance.pk)


# Groups and permissions


@receiver(signals.pre_save, sender=Group)
def group_saved(instance: Group, raw: bool, **kwargs: Any) -> None:
    old = Group.objects.filter(pk=instance.pk).first()
    if old and old.name != instance.name:
        _record("group.renamed", changes={"name": {"from": old.name, "to": instance.name}})
    elif not old and not raw:
        _record("group.created", group=instance.name)


@receiver(signals.pre_delete, sender=Group)
def group_deleted(instance: Group, **kwargs: Any) -> None:
    # The cascade would take its members' roles away without a signal.
    instance.user_set.clear()
    _record("group.deleted", group=instance.name)


# Each relation's kind of event, and the names of its holder and of what is held.
RELATIONS: dict[type[Model], tuple[str, str, str]] = {
    User.groups.through: ("user.groups_changed", "user", "group"),
    User.user_permissions.through: ("user.permissions_changed", "user", "permission"),
    Group.permissions.through: ("group.permissions_changed", "group", "permission"),
}


def relation_changed(
    sender: type[Model],
    instance: Model,
    action: str,
    reverse: bool,
    pk_set: set[int] | None,
    **kwargs: Any,
) -> None:
    # At these moments the rows concerned exist, so only real changes are recorded.
    if action not in ("post_add", "pre_remove", "pre_clear"):
        return
    kind, holder_name, held_name = RELATIONS[sender]
    near, far = (held_name, holder_name) if reverse else (holder_name, held_name)
    rows = sender._default_manager.filter(**{near: instance})
    if pk_set is not None:
        rows = rows.filter(**{f"{far}__in": pk_set})
    held: dict[User | Group, list[str]] = {}
    for row in rows.select_related(holder_name, held_name):
        held.setdefault(getattr(row, holder_name), []).append(_name(getattr(row, held_name)))
    for holder, names in held.items():
        change: dict[str, Any] = {"added" if action == "post_add" else "removed": sorted(names)}
        if isinstance(holder, User):
            _record(kind, holder, **change)
        else:
            _record(kind, group=holder.name, **change)


for relation in RELATIONS:
    signals.m2m_changed.connect(relation_changed, sender=relation)


def _name(held: Group | Permission) -> str:
    return (
        held.name if isinstance(held, Group) else f"{held.content_type.app_label}.{held.codename}"
    )
