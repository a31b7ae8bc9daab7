from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import ManyToManyField, QuerySet
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from assistant.models import Assistant
from assistant.models.assistants import Restricted
from assistant.profiles import actions
from assistant.profiles.forms import AssistantForm
from project.accounts import roles
from project.accounts.fields import GroupsField
from project.web.admin_access import ClosedToAuditors, ListedByRole, person

Row = TypeVar("Row", bound=Restricted)


class RestrictedAdmin(ListedByRole[Row], ClosedToAuditors[Row]):
    """Auditors may look, and never change."""

    formfield_overrides = {
        ManyToManyField: {"form_class": GroupsField, "widget": CheckboxSelectMultiple}
    }

    class Media:
        css = {"all": ["assistant/admin.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Row]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description=_("Who may use it"))
    def audience(self, row: Row) -> str:
        if row.is_for_everyone:
            return str(_("Everyone"))
        return roles.titles(row.groups.all()) or str(_("Nobody"))

    def has_view_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return person(request).is_auditor or super().has_view_permission(request, obj)


class AssistantAdmin(RestrictedAdmin[Assistant]):
    form = AssistantForm
    list_display = ["name", "description", "audience", "is_active"]
    actions = None
    fieldsets = [
        (None, {"fields": ["name", "description", "starters", "is_active"]}),
        (
            _("Who may use it"),
            {
                "fields": ["groups", "is_for_everyone"],
                "description": _(
                    "Once any assistant exists, a person has only the tools of the assistants "
                    "that they may use: in the chat, through the API and over MCP."
                ),
            },
        ),
        (_("How it works"), {"fields": ["instructions", "model", "tools", "tool_choice"]}),
    ]

    def has_delete_permission(self, request: HttpRequest, obj: Assistant | None = None) -> bool:
        # The admin's own refusal would list the conversations by title.
        is_used = obj is not None and obj.conversations.exists()
        return not is_used and super().has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: Assistant, form: Any, change: bool) -> None:
        actions.save(obj, form.cleaned_data["groups"], actor=person(request))

    def delete_model(self, request: HttpRequest, obj: Assistant) -> None:
        actions.delete(obj, actor=person(request))
