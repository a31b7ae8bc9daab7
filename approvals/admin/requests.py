from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from approvals import access
from approvals.models import ApprovalRequest
from project.web.admin_access import ListedByRole, ReadOnly, person


class RequestAdmin(ListedByRole[ApprovalRequest], ReadOnly[ApprovalRequest]):
    """An index of requests. Reading one in full, and deciding it, is for the queue."""

    list_display = ["created_at", "tool", "requester", "state", "in_queue"]
    list_filter = ["state"]
    ordering = ["-created_at"]
    fields = ["tool", "requester", "state", "created_at", "expires_at", "in_queue"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApprovalRequest]:
        return access.requests(person(request)).select_related("call__requester")

    def has_view_permission(self, request: HttpRequest, obj: ApprovalRequest | None = None) -> bool:
        return access.sees_queue(person(request))

    @admin.display(description=_("tool"))
    def tool(self, request: ApprovalRequest) -> str:
        return request.call.tool

    @admin.display(description=_("requester"))
    def requester(self, request: ApprovalRequest) -> str:
        return str(request.call.requester)

    @admin.display(description=_("queue"))
    def in_queue(self, request: ApprovalRequest) -> str:
        return format_html(
            '<a href="{}">{}</a>', request.get_absolute_url(), _("Open in the queue")
        )
