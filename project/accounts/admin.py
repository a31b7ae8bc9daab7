from typing import Any

import allauth.account.admin  # noqa: F401 (registers the model that is unregistered below)
from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db.models import Count, QuerySet
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from project.accounts.models import ApiToken, Tenant, User

admin.site.site_title = admin.site.site_header = format_lazy(
    _("{name} admin"), name=settings.SAYSO_NAME
)
admin.site.index_title = _("Administration")
admin.site.unregister([Group, EmailAddress])


class ClosedToAuditors(admin.ModelAdmin[Any]):
    """Auditors change nothing, even if they are superusers."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return not _is_auditor(request) and super().has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return not _is_auditor(request) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return not _is_auditor(request) and super().has_delete_permission(request, obj)


@admin.register(User)
class UserAdmin(ClosedToAuditors, auth_admin.UserAdmin[User]):
    list_display = ["username", "full_name", "email", "tenant", "group_names", "is_active"]
    list_filter = ["groups", "is_active", "is_staff"]
    list_select_related = ["tenant"]
    autocomplete_fields = ["tenant"]
    filter_horizontal = ["user_permissions"]
    readonly_fields = ["verified_email", "last_login", "date_joined"]
    fieldsets = [
        (None, {"fields": ["username", "password", "is_active"]}),
        (_("Person"), {"fields": ["first_name", "last_name", "email", "verified_email", "tenant"]}),
        (_("Roles"), {"fields": ["groups", "is_staff", "is_superuser"]}),
        (_("Single permissions"), {"fields": ["user_permissions"], "classes": ["collapse"]}),
        (_("Dates"), {"fields": ["last_login", "date_joined"]}),
    ]
    add_fieldsets = (
        *auth_admin.UserAdmin.add_fieldsets,
        (_("Person"), {"fields": ["first_name", "last_name", "email", "tenant", "groups"]}),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "groups":
            kwargs["widget"] = CheckboxSelectMultiple
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    @admin.display(description=_("name"), ordering="last_name")
    def full_name(self, user: User) -> str:
        return user.get_full_name()

    @admin.display(description=_("groups"))
    def group_names(self, user: User) -> str:
        return ", ".join(group.name for group in user.groups.all())


@admin.register(Group)
class GroupAdmin(ClosedToAuditors, auth_admin.GroupAdmin):
    list_display = ["name", "members"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        groups: QuerySet[Group] = super().get_queryset(request)
        return groups.annotate(members=Count("user"))

    @admin.display(description=_("members"), ordering="members")
    def members(self, group: Any) -> int:
        return int(group.members)


@admin.register(Tenant)
class TenantAdmin(ClosedToAuditors):
    list_display = ["name", "external_id", "email"]
    search_fields = ["name", "external_id", "email"]


@admin.register(ApiToken)
class ApiTokenAdmin(ClosedToAuditors):
    """A token is shown once, by the `token` command. Here it can only be revoked."""

    list_display = ["__str__", "user", "created_at"]
    list_display_links = None
    list_select_related = ["user"]
    search_fields = ["user__username", "prefix"]
    fields = ["prefix", "user", "created_at"]
    actions = ["revoke"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions = super().get_actions(request)
        actions.pop("delete_selected", None)
        return actions

    @admin.action(description=_("Revoke selected tokens"), permissions=["delete"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[ApiToken]) -> None:
        count = tokens.delete()[0]
        message = ngettext("%(count)s token was revoked.", "%(count)s tokens were revoked.", count)
        self.message_user(request, message % {"count": count})


def _is_auditor(request: HttpRequest) -> bool:
    return request.user.is_authenticated and request.user.is_auditor
