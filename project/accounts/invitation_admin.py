from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from project.accounts import invitations, roles
from project.accounts.fields import GroupsField
from project.accounts.models import Invitation, Tenant
from project.core.errors import ActionError
from project.web.admin_access import person


class InvitationAdmin(admin.ModelAdmin[Invitation]):
    list_display = ["email", "role_names", "is_admin", "tenant", "invited_by", "expires_at"]
    list_display_links = None
    list_select_related = ["tenant", "invited_by"]
    search_fields = ["email"]
    fields = ["email", "groups", "tenant", "is_admin"]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Invitation]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description=_("roles"))
    def role_names(self, invitation: Invitation) -> str:
        return roles.titles(invitation.groups.all())

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated and invitations.may_invite(request.user)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_add_permission(request) or super().has_view_permission(request, obj)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # Only so that deleting a sender or a tenant may take their invitations along.
        is_own_page = request.path.startswith(reverse("admin:accounts_invitation_changelist"))
        return not is_own_page and super().has_delete_permission(request, obj)

    def get_autocomplete_fields(self, request: HttpRequest) -> list[str]:
        return ["tenant"] if request.user.is_superuser else []

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        actor = person(request)
        if db_field.name == "groups":
            groups = invitations.grantable_groups(actor)
            return db_field.formfield(queryset=groups, form_class=GroupsField)
        if db_field.name == "tenant" and not actor.is_superuser:
            return db_field.formfield(queryset=Tenant.objects.filter(users=actor))
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Not Django's, which would send the mail inside a transaction."""
        if not self.has_add_permission(request):
            raise PermissionDenied
        actor, link = person(request), ""
        form = self.get_form(request)(request.POST or None)
        if form.is_valid():
            try:
                secret = invitations.invite(**form.cleaned_data, actor=actor)
            except ActionError as error:
                form.add_error(None, error.message)
            else:
                path = reverse("invitation", args=[secret])
                link = request.build_absolute_uri(settings.SAYSO_PUBLIC_URL + path)
                if invitations.send(form.cleaned_data["email"], link, actor=actor):
                    self.message_user(request, _("The invitation was sent."))
                    return redirect("admin:accounts_invitation_changelist")
        context = self.admin_site.each_context(request) | {
            "title": _("Invite someone"),
            "opts": self.opts,
            "form": form,
            "sections": AdminForm(form, [(None, {"fields": list(form.fields)})], {}),
            "media": self.media + form.media,
            "link": link,
            "days": invitations.LIFETIME.days,
        }
        return TemplateResponse(request, "admin/accounts/invite.html", context)

    @admin.action(description=_("Withdraw selected invitations"), permissions=["add"])
    def revoke(self, request: HttpRequest, chosen: QuerySet[Invitation]) -> None:
        for invitation in chosen:
            invitations.revoke(invitation, actor=person(request))
        self.message_user(request, _("Their links no longer work."))
