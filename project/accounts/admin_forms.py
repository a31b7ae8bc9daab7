"""What an admin may not save: staff who share an address, or a site with no admin."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import Group, Permission
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from project.accounts.last_admin import NO_ADMIN_LEFT, are_all_the_admins
from project.accounts.models import HAS_POWER, Tenant, User
from project.core.addresses import same

ROLES = {"is_active", "is_staff", "is_superuser", "groups", "user_permissions"}


def _makes_auditors(permissions: Iterable[Permission]) -> bool:
    return any(p.natural_key() == ("audit", "accounts", "user") for p in permissions)


def _others_at(email: str, user: User) -> QuerySet[User]:
    """With two accounts, one person could ask and approve."""
    return User.objects.at_address(email).filter(is_active=True).exclude(pk=user.pk)


class AccountForm(forms.ModelForm[User]):
    # The tenant that goes by this account's former address, and so gets the new one too.
    readdressed_tenant: Tenant | None = None

    def clean(self) -> dict[str, Any]:
        super().clean()
        data, changed = self.cleaned_data, set(self.changed_data)
        held = [*Permission.objects.filter(group__in=data.get("groups", []))]
        held += data.get("user_permissions", [])
        flags = [data.get("is_staff"), data.get("is_superuser")]
        is_active = data.get("is_active", True)

        is_admin = is_active and all(flags) and not _makes_auditors(held)
        if self.instance.pk and not is_admin and are_all_the_admins([self.instance]):
            self.add_error(None, NO_ADMIN_LEFT)
        if is_active and data.get("email") and changed & {"email", *ROLES}:
            self._check_sharing(data["email"], is_staff=bool(held) or any(flags))
        if "email" in data and "email" in changed and "tenant" not in changed:
            self._follow_with_tenant(data["email"].lower())
        return data

    def _check_sharing(self, email: str, *, is_staff: bool) -> None:
        others = _others_at(email, self.instance)
        if other := (others if is_staff else others.filter(HAS_POWER)).first():
            message = _("The account “%(name)s” has this address. Staff cannot share one.")
            self.add_error("email", message % {"name": other.username})

    def _follow_with_tenant(self, email: str) -> None:
        """Or the former address would get a code, and a new account with the same orders."""
        tenant = Tenant.objects.filter(pk=self.instance.tenant_id or 0).exclude(email="").first()
        if tenant and same(tenant.email, self.instance.email):
            tenant.email = email
            try:
                tenant.full_clean()
            except forms.ValidationError as error:
                self.add_error("email", forms.ValidationError(error.messages))
            self.readdressed_tenant = tenant


class AddAccountForm(AccountForm, auth_forms.AdminUserCreationForm[User]):
    pass


class ChangeAccountForm(AccountForm, auth_forms.UserChangeForm[User]):
    pass


class PasswordForm(auth_forms.AdminPasswordChangeForm):  # type: ignore[type-arg]
    def clean(self) -> Any:
        data, user = super().clean(), self.user
        keeps_a_way_in = self.cleaned_data["set_usable_password"] or user.uses_single_sign_on
        if not keeps_a_way_in and are_all_the_admins([user]):
            self.add_error("usable_password", NO_ADMIN_LEFT)
        return data


class GroupForm(forms.ModelForm[Group]):
    def clean_permissions(self) -> Any:
        permissions = self.cleaned_data["permissions"]
        members = self.instance.user_set.all() if self.instance.pk else User.objects.none()
        if _makes_auditors(permissions) and are_all_the_admins(members):
            raise forms.ValidationError(NO_ADMIN_LEFT)
        if set(permissions) - set(self.initial.get("permissions", [])):
            for member in members.filter(is_active=True).exclude(email=""):
                if other := _others_at(member.email, member).first():
                    message = _(
                        "“%(name)s” and “%(other)s” have one address. Staff cannot share one."
                    )
                    names = {"name": member.username, "other": other.username}
                    raise forms.ValidationError(message % names)
        return permissions
