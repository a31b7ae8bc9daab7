from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from project.audit import access
from project.audit.models import Event
from project.web.admin_access import ListedByRole, ReadOnly


@admin.register(Event)
class EventAdmin(ListedByRole[Event], ReadOnly[Event]):
    list_display = ["id", "at", "what", "tool", "actor_id", "call_id"]
    readonly_fields = ["payload_text"]

    @admin.display(description=_("event"))
    def what(self, event: Event) -> str:
        return event.label

    @admin.display(description=_("details"))
    def payload_text(self, event: Event) -> str:
        return str(_("Erased")) if event.is_erased else event.payload.text

    def get_view_on_site_url(self, obj: Event | None = None) -> str | None:
        return reverse("audit:event", args=[obj.pk]) if obj else None

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.may_read(request.user)
