from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from assistant.chat import access
from assistant.models import Assistant, ToolCall
from assistant.profiles.admin import AssistantAdmin
from assistant.tools import registry
from project.accounts.models import User
from project.core.masking import Masker, mask
from project.core.text import json_text
from project.web import tables
from project.web.admin_access import ListedByRole, ReadOnly, person

admin.site.register(Assistant, AssistantAdmin)


@admin.register(ToolCall)
class CallAdmin(ListedByRole[ToolCall], ReadOnly[ToolCall]):
    list_display = ["created_at", "tool", "kind", "state", "requester"]
    list_filter = ["kind", "state"]
    list_select_related = ["requester"]
    search_fields = ["=tool", "=requester__username"]
    ordering = ["-created_at"]
    fields = [
        *["id", "tool", "kind", "state", "requester", "tenant", "origin", "in_conversation"],
        *["masked_arguments", "masked_result", "created_at", "ended_at"],
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ToolCall]:
        return access.calls(person(request))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[ToolCall], search_term: str
    ) -> tuple[QuerySet[ToolCall], bool]:
        """Django's own would join every call to its requester."""
        for word in search_term.split():
            people = list(User.objects.filter(username__iexact=word).values_list("pk", flat=True))
            found = Q(requester__in=people)
            if not people or registry.get(word.lower()):
                found |= Q(tool__in=[word, word.lower()])
            queryset = queryset.filter(found)
        return queryset, False

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> ToolCall | None:
        if (call := super().get_object(request, *args, **kwargs)) and call.has_ended:
            call.result_json = json_text(call.result_for(person(request)))
        return call

    def has_view_permission(self, request: HttpRequest, obj: ToolCall | None = None) -> bool:
        user = request.user
        return user.is_authenticated and (user.reads_everything or user.is_supervisor)

    @admin.display(description=_("conversation"))
    def in_conversation(self, call: ToolCall) -> str:
        if call.conversation_id is None:
            return self.get_empty_value_display()
        url = reverse("assistant:conversation", args=[call.conversation_id])
        return format_html('<a href="{}#call-{}">{}</a>', url, call.pk, _("Open the conversation"))

    @admin.display(description=_("arguments"))
    def masked_arguments(self, call: ToolCall) -> str:
        masker = Masker(call.sensitive, call.sensitive_fields)
        return tables.table(masker.values(call.arguments, declared=""))

    @admin.display(description=_("result"))
    def masked_result(self, call: ToolCall) -> str:
        if not call.has_ended:
            return self.get_empty_value_display()
        return tables.table(mask(call.result, call.sensitive, call.sensitive_fields))
