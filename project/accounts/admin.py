from typing import Any

import allauth.account.admin
import allauth.mfa.admin
import allauth.socialaccount.admin  # noqa: F401 (these register what is unregistered below)
from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from project.accounts import admin_forms, authenticators, roles
from project.accounts.fields import GroupsField, PermissionsField
from project.accounts.invitation_admin import InvitationAdmin
from project.accounts.last_admin import NO_ADMIN_LEFT, are_all_the_admins
from project.accounts.models import ApiToken, Invitation, Tenant, User
from project.accounts.sso import admission
from project.web.admin_access import ClosedToAuditors, person

admin.site.site_title = admin.site.site_header = format_lazy(
    _("{name} admin"), name=settings.SAYSO_NAME
)
admin.site.index_title = _("Administration")
admin.site.unregister([Group, EmailAddress])
# These would show secrets, and change who can sign in without a record of it.
admin.site.unregister([Authenticator, SocialAccount, SocialApp, SocialToken])
admin.site.register(Invitation, InvitationAdmin)


class GroupFilter(admin.RelatedFieldListFilter):
    def field_choices(self, *args: Any) -> list[tuple[Any, Any]]:
        return [(pk, roles.title(str(name))) for pk, name in super().field_choices(*args)]


@admin.register(User)
class UserAdmin(ClosedToAuditors[User], auth_admin.UserAdmin[User]):
    form = admin_forms.ChangeAccountForm
    add_form = admin_forms.AddAccountForm
    change_password_form = admin_forms.PasswordForm
    list_display = ["username", "full_name", "address", "tenant", "group_names", "is_active"]
    search_fields = [*auth_admin.UserAdmin.search_fields, "verified_email"]
    list_filter = [("groups", GroupFilter), "is_active", "is_staff"]
    list_select_related = ["tenant"]
    autocomplete_fields = ["tenant"]
    filter_horizontal = ["user_permissions"]
    actions = ["remove_second_factors", "unlink"]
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
        # Visitors who proved no address are many, and there is nothing to manage about them.
        accounts = super().get_queryset(request).exclude(is_visitor=True, verified_email="")
        return accounts.prefetch_related("groups")

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        # The old address must not go on opening its orders, or getting this person's mail.
        if "email" in form.changed_data and obj.email.lower() != obj.verified_email:
            obj.verified_email = ""
        super().save_model(request, obj, form, change)
        if form.readdressed_tenant:
            form.readdressed_tenant.save()
        had_password = change and obj.has_usable_password()
        if had_password and not User.objects.get(pk=obj.pk).has_usable_password():
            message = _("Their password came by the former address, so they need a new one.")
            self.message_user(request, message, messages.WARNING)

    @transaction.atomic
    def user_change_password(self, *args: Any, **kwargs: Any) -> Any:
        return super().user_change_password(*args, **kwargs)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *found, protected = super().get_deleted_objects(objs, request)
        if are_all_the_admins(objs):
            protected = [str(NO_ADMIN_LEFT)]
        return *found, protected

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "groups":
            return db_field.formfield(form_class=GroupsField)
        return super().formfield_for_manytomany(db_field, request, form_class=PermissionsField)

    @admin.action(description=_("Remove second factors"), permissions=["change"])
    def remove_second_factors(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            authenticators.remove_all(user, actor=person(request))
        self.message_user(request, _("They can now set up new ones."))

    @admin.action(description=_("Unlink from single sign-on"), permissions=["change"])
    @transaction.atomic
    def unlink(self, request: HttpRequest, users: QuerySet[User]) -> None:
        if are_all_the_admins(user for user in users if not user.has_usable_password()):
            self.message_user(request, NO_ADMIN_LEFT, messages.ERROR)
            return
        for user in users:
            admission.unlink(user, actor=person(request))
        self.message_user(request, _("They are no longer linked."))

    @admin.display(description=_("name"), ordering="last_name")
    def full_name(self, user: User) -> str:
        return user.get_full_name()

    @admin.display(description=_("email address"), ordering="email")
    def address(self, user: User) -> str:
        return user.email or user.verified_email

    @admin.display(description=_("groups"))
    def group_names(self, user: User) -> str:
        return roles.titles(user.groups.all())


@admin.register(Group)
class GroupAdmin(ClosedToAuditors[Group], auth_admin.GroupAdmin):
    form = admin_forms.GroupForm
    list_display = ["title", "members"]

    def formfield_for_manytomany(self, db_field: Any, request: Any = None, **kwargs: Any) -> Any:
        return super().formfield_for_manytomany(db_field, request, form_class=PermissionsField)

    @admin.display(description=_("name"), ordering="name")
    def title(self, group: Group) -> str:
        return roles.title(group)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        groups: QuerySet[Group] = super().get_queryset(request)
        return groups.annotate(members=Count("user"))

    @admin.display(description=_("members"), ordering="members")
    def members(self, group: Any) -> int:
        return int(group.members)


@admin.register(Tenant)
class TenantAdmin(ClosedToAuditors[Tenant]):
    list_display = ["name", "external_id", "email"]
    search_fields = ["name", "external_id", "email"]

    def save_model(self, request: HttpRequest, obj: Tenant, form: Any, change: bool) -> None:
        addressed = list(User.objects.filter(tenant=obj).exclude(email="")) if change else []
        super().save_model(request, obj, form, change)
        for user in User.objects.filter(pk__in=[user.pk for user in addressed], email=""):
            message = _("The account “%(name)s” had the former address, and now has none.")
            self.message_user(request, message % {"name": user.username}, messages.WARNING)


@admin.register(ApiToken)
class ApiTokenAdmin(ClosedToAuditors[ApiToken]):
    """A token is shown once, when it is made. Here it can only be revoked."""

    list_display = ["__str__", "name", "user", "scopes", "created_at", "expires_at"]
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
