from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar

from django.conf import settings
from django.contrib.auth import models as auth
from django.contrib.auth.models import AbstractUser, Group, Permission
from django.db import models, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.dispatch import Signal
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from project.accounts.models.tenants import Tenant
from project.core.addresses import spellings
from project.core.statements import prepared

# The fields that decide who someone is and what they may do.
WATCHED = {
    *["username", "password", "email", "verified_email", "tenant_id"],
    *["is_active", "is_staff", "is_superuser"],
}

HAS_POWER = (
    Q(is_staff=True)
    | Q(is_superuser=True)
    | Q(user_permissions__isnull=False)
    | Q(groups__permissions__isnull=False)
)

# Sent in the transaction of a change. `before` has the watched values, by each account's id.
users_updated = Signal()


class UserQuerySet(QuerySet["User"]):
    def update(self, **values: Any) -> int:
        with self.watching(values):
            return super().update(**values)

    @contextmanager
    def watching(self, fields: Iterable[str]) -> Iterator[None]:
        """Announce what the block changes. Django has no signal for `update`."""
        watched = WATCHED & {"tenant_id" if name == "tenant" else name for name in fields}
        with transaction.atomic():
            rows = list(self.values("pk", *watched)) if watched else []
            yield
            if rows:
                users_updated.send(sender=User, before={row.pop("pk"): row for row in rows})


class UserManager(auth.UserManager["User"]):
    def get_queryset(self) -> UserQuerySet:
        return UserQuerySet(self.model, using=self._db)

    def at_address(self, email: str) -> QuerySet["User"]:
        accounts = self.alias(address=Lower("email"))
        return accounts.filter(address__in=spellings(email)).order_by("pk")


class WayIn(models.TextChoices):
    """How an address got somebody into an account."""

    LINK = "link"
    CODE = "code"
    # A password, chosen at a reset link or an invitation.
    MAIL = "mail"


class User(AbstractUser):
    tenant = models.ForeignKey(
        Tenant,
        verbose_name=_("tenant"),
        on_delete=models.PROTECT,
        null=True,
        blank=True,
        related_name="users",
        help_text=_("The customer account whose records this person may see."),
    )
    # Apart from `email`, which can be typed in: only a signed link or an emailed code sets this.
    verified_email = models.EmailField(
        _("verified email"), blank=True, editable=False, db_index=True
    )
    # Made at its first sign-in, by a link or a code, rather than by an admin.
    added_itself = models.BooleanField(default=False, editable=False)
    # Made for someone who chats without signing in. It has only the tools that are for visitors.
    is_visitor = models.BooleanField(_("visitor"), default=False, editable=False)
    # The account that a visitor signed in to, and is erased with.
    became = models.ForeignKey(
        "self", on_delete=models.SET_NULL, null=True, editable=False, related_name="visits"
    )
    # Each `WayIn` used so far, which says what a correction of the address must undo.
    ways_in = models.JSONField(default=list, editable=False)
    # When they first chose a password by their address. What they had before that is their own.
    reset_at = models.DateTimeField(null=True, editable=False)
    # The tenant that they lost with their address. Proving it again gives this account back.
    former_tenant = models.ForeignKey(
        Tenant, on_delete=models.SET_NULL, null=True, editable=False, related_name="+"
    )
    # How often all of their sessions have been ended.
    sign_outs = models.PositiveIntegerField(default=0, editable=False)
    # As of their last visit, for what is written to them while they are away.
    language = models.CharField(max_length=10, default="en", editable=False)
    chose_language = models.BooleanField(default=False, editable=False)
    time_zone = models.CharField(max_length=64, blank=True, editable=False)

    objects: ClassVar[UserManager] = UserManager()

    class Meta:
        verbose_name = _("user")
        verbose_name_plural = _("users")
        permissions = [
            ("supervise", "Can approve and reject requests"),
            ("audit", "Can read every conversation, call and event"),
        ]
        indexes = [
            models.Index(Lower("email"), name="users_by_address"),
            models.Index(fields=["date_joined"], condition=Q(is_visitor=True), name="visitors"),
        ]

    def __str__(self) -> str:
        if self.is_visitor:
            return self.verified_email or str(_("Visitor"))
        return self.get_full_name() or (self.email if self.added_itself else "") or self.username

    def save(self, *args: Any, **kwargs: Any) -> None:
        with UserQuerySet(User).filter(pk=self.pk).watching(kwargs.get("update_fields") or WATCHED):
            super().save(*args, **kwargs)

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        of_password: str = super()._get_session_auth_hash(secret)  # type: ignore[misc]
        return f"{of_password}:{self.sign_outs}" if self.sign_outs else of_password

    def came_in_by(self, way: WayIn) -> None:
        self.ways_in = sorted({*self.ways_in, way})

    @cached_property
    def _roles(self) -> set[str]:
        # Not `has_perm`, which would make every superuser an approver.
        return set(_role_names(self.pk)) if self.is_active else set()

    @property
    def is_stranger(self) -> bool:
        """A visitor who has proved no address."""
        return self.is_visitor and not self.verified_email

    @property
    def addresses(self) -> set[str]:
        """Theirs, in lower case and in every spelling."""
        return (spellings(self.email) | spellings(self.verified_email)) - {""}

    @cached_property
    def is_auditor(self) -> bool:
        """Auditors change nothing, whatever other role they are given."""
        return "audit" in self._roles

    @property
    def is_supervisor(self) -> bool:
        return "supervise" in self._roles and not self.is_auditor

    @property
    def reads_everything(self) -> bool:
        return self.is_auditor or (self.is_active and self.is_superuser)

    @cached_property
    def uses_single_sign_on(self) -> bool:
        """Then the provider is their only way in, and decides their roles."""
        linked = User.objects.filter(pk=self.pk, socialaccount__isnull=False)
        return bool(settings.SAYSO_OIDC_URL) and linked.exists()

    @property
    def may_have_password(self) -> bool:
        is_vouched_for = self.added_itself and not self.has_usable_password()
        return not (is_vouched_for or self.uses_single_sign_on)

    def has_power(self) -> bool:
        """Whether they are staff of any kind, as the database has it now."""
        return User.objects.filter(HAS_POWER, pk=self.pk).exists()

    def may(self, permission: str) -> bool:
        """For a permission to change something, which no auditor has."""
        return self.has_perm(permission) and not self.is_auditor

    def lock(self) -> None:
        """Hold this person's row until the transaction ends, to count against a limit."""
        _locked_id(self.pk)

    def afresh(self, *, lock: bool) -> "User":
        """The account as it stands now."""
        [user] = _account(self.pk, lock=lock)
        return user


@prepared
def _locked_id(pk: Any) -> QuerySet[User, Any]:
    return User.objects.select_for_update(no_key=True).filter(pk=pk).values_list("pk")


@prepared
def _account(pk: Any, *, lock: bool) -> QuerySet[User]:
    return (User.objects.select_for_update(no_key=True) if lock else User.objects).filter(pk=pk)


def roles_of(pk: Any) -> QuerySet[Permission]:
    return _role_permissions().filter(Q(group__user=pk) | Q(user=pk))


@prepared
def _role_names(pk: Any) -> QuerySet[Permission, str]:
    return roles_of(pk).values_list("codename", flat=True)


@cache
def _role_permissions() -> QuerySet[Permission]:
    """Only ever narrowed, so it is built once and holds no rows."""
    return Permission.objects.filter(
        content_type__app_label="accounts", codename__in=["supervise", "audit"]
    ).order_by()


def supervisors() -> QuerySet[User]:
    """Everyone of whom `is_supervisor` is true."""

    def holders(codename: str) -> QuerySet[Any]:
        # From the role to its holders. With OR, both databases would read every account.
        role = _role_permissions().filter(codename=codename)
        groups = Group.permissions.through.objects.filter(permission__in=role).values("group")
        members = User.groups.through.objects.filter(group__in=groups)
        others = User.user_permissions.through.objects.filter(permission__in=role)
        return members.values("user").union(others.values("user"))

    # With `exclude`, PostgreSQL would read every account.
    ids = holders("supervise").difference(holders("audit"))
    return User.objects.filter(is_active=True, pk__in=ids)


def supervisor_groups() -> QuerySet[Group]:
    return Group.objects.filter(permissions__in=_role_permissions().filter(codename="supervise"))
