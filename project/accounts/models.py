import uuid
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
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from project.core.addresses import spellings
from project.core.statements import prepared
from project.web.localisation import site_today

# Sent in the transaction that saves a tenant that exists. `before` is the row as it was.
tenant_saved = Signal()


class Tenant(models.Model):
    """One of the organisation's customer accounts: a person or a company."""

    name = models.CharField(_("name"), max_length=200)
    external_id = models.CharField(
        _("customer id"),
        max_length=200,
        blank=True,
        db_index=True,
        help_text=_("What your own systems call this customer."),
    )
    email = models.EmailField(
        _("email address"),
        blank=True,
        db_index=True,
        help_text=_("Whoever can read this mailbox can sign in as this customer."),
    )
    email_as_of = models.DateField(null=True, editable=False)

    class Meta:
        verbose_name = _("tenant")
        verbose_name_plural = _("tenants")
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["external_id"],
                condition=~Q(external_id=""),
                name="one_tenant_for_an_id",
                violation_error_message=_("Another customer has this id."),
            ),
            models.UniqueConstraint(
                fields=["email"],
                condition=Q(external_id="") & ~Q(email=""),
                name="one_tenant_for_an_address_alone",
                violation_error_message=_("Another customer with no id has this address."),
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        before = Tenant.objects.select_for_update(no_key=True).filter(pk=self.pk).first()
        super().save(*args, **kwargs)
        if before:
            tenant_saved.send(sender=Tenant, before=before)

    def clean(self) -> None:
        self.email = self.email.lower()
        # An address that an admin types is newer than that of any order imported so far.
        if not Tenant.objects.filter(pk=self.pk, email=self.email).exists():
            self.email_as_of = site_today()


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
        return set(_roles_of(self.pk)) if self.is_active else set()

    @property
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


@prepared
def _roles_of(pk: Any) -> QuerySet[Permission, str]:
    held = _role_permissions().filter(Q(group__user=pk) | Q(user=pk))
    return held.values_list("codename", flat=True)


@cache
def _role_permissions() -> QuerySet[Permission]:
    """Only ever narrowed, so it is built once and holds no rows."""
    return Permission.objects.filter(
        content_type__app_label="accounts", codename__in=["supervise", "audit"]
    ).order_by()


def supervisors() -> QuerySet[User]:
    """Everyone of whom `is_supervisor` is true."""

    def holders(codename: str) -> QuerySet[User]:
        role = _role_permissions().filter(codename=codename)
        return User.objects.filter(Q(groups__permissions__in=role) | Q(user_permissions__in=role))

    return User.objects.filter(is_active=True, pk__in=holders("supervise")).exclude(
        pk__in=holders("audit")
    )


def supervisor_groups() -> QuerySet[Group]:
    return Group.objects.filter(permissions__in=_role_permissions().filter(codename="supervise"))


class Scope(models.TextChoices):
    CHAT = "chat", _("Read conversations and chat")
    MCP = "mcp", _("Use tools through MCP")
    QUEUE = "queue", _("Read approval requests")
    DECIDE = "decide", _("Approve, reject and settle requests")
    AUDIT = "audit", _("Export the audit record")
    ORDERS = "orders", _("Add and update orders")
    TICKETS = "tickets", _("Read, answer and close tickets")


class ApiToken(models.Model):
    user = models.ForeignKey(
        User, verbose_name=_("user"), on_delete=models.CASCADE, related_name="tokens"
    )
    # The token itself is shown once and never stored.
    hash = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(_("starts with"), max_length=12, editable=False)
    name = models.CharField(_("name"), max_length=80, blank=True)
    scopes = models.JSONField(_("scopes"), default=list)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    expires_at = models.DateTimeField(_("expires"), default=timezone.now)

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")

    def __str__(self) -> str:
        return f"{self.prefix}…"

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()

    @property
    def scope_labels(self) -> list[str]:
        return [str(scope.label) for scope in Scope if scope in self.scopes]


class Invitation(models.Model):
    """It is deleted when it is accepted. Its link is never stored."""

    email = models.EmailField(_("email address"))
    groups = models.ManyToManyField(Group, verbose_name=_("roles"), blank=True, related_name="+")
    tenant = models.ForeignKey(
        Tenant,
        on_delete=models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text=_("For a customer: whose records they may see."),
    )
    is_admin = models.BooleanField(
        _("admin"), default=False, help_text=_("Manages accounts and rules, and reads everything.")
    )
    hash = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+")
    expires_at = models.DateTimeField(_("expires"))

    class Meta:
        verbose_name = _("invitation")
        verbose_name_plural = _("invitations")

    def __str__(self) -> str:
        return self.email


class UsedLink(models.Model):
    """A signed link that has signed someone in, kept until well after it expires."""

    hash = models.CharField(max_length=64, primary_key=True)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.hash[:12]


class SignInCode(models.Model):
    """One request for an emailed code, whether or not the address is known."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    email = models.EmailField(db_index=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Blank unless a code was sent and is still unused.
    hash = models.CharField(max_length=64, blank=True)
    guesses = models.PositiveSmallIntegerField(default=0)
    language = models.CharField(max_length=10, blank=True)

    def __str__(self) -> str:
        return f"Code asked for at {self.created_at}"
