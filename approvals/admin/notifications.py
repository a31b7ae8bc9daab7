from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from approvals import access
from approvals.actions import notifications
from approvals.models import Notification
from project.admin_access import ReadOnly, person


class NotificationAdmin(ReadOnly[Notification]):
    list_display = ["created_at", "channel", "kind", "recipient", "status", "tries", "error"]
    list_filter = ["channel"]
    list_select_related = ["recipient"]
    ordering = ["-created_at"]
    fields = ["request", "channel", "kind", "recipient", "status", "tries", "error", "due_at"]
    actions = ["retry"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Notification]:
        return Notification.objects.filter(request__in=access.requests(person(request)))

    def has_retry_permission(self, request: HttpRequest) -> bool:
        return notifications.may_retry(person(request))

    @admin.display(description=_("status"), ordering="due_at")
    def status(self, notification: Notification) -> str:
        return str(_("Waiting") if notification.due_at else _("Failed"))

    @admin.action(description=_("Send again now"), permissions=["retry"])
    def retry(self, request: HttpRequest, queryset: QuerySet[Notification]) -> None:
        count = notifications.retry(queryset, actor=person(request))
        messages.success(request, _("Queued to be sent again: %(count)s.") % {"count": count})
