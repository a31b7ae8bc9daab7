"""The outbox: what waits to be sent, and what could not be."""

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from project.audit.record import record
from project.runtime import outbox
from project.runtime.models import Message
from project.web.admin_access import ReadOnly, person


@admin.register(Message)
class MessageAdmin(ReadOnly[Message]):
    list_display = ["created_at", "what", "recipient", "status", "tries", "error"]
    list_select_related = ["recipient"]
    ordering = ["-created_at"]
    fields = ["what", "recipient", "status", "tries", "error", "due_at"]
    actions = ["retry"]

    def has_retry_permission(self, request: HttpRequest) -> bool:
        return person(request).may("runtime.change_message")

    @admin.display(description=_("kind"), ordering="kind")
    def what(self, message: Message) -> str:
        kind = outbox.kinds().get(message.kind)
        return str(kind.label) if kind else message.kind

    @admin.display(description=_("status"), ordering="due_at")
    def status(self, message: Message) -> str:
        return str(_("Waiting") if message.due_at else _("Failed"))

    @admin.action(description=_("Send again now"), permissions=["retry"])
    def retry(self, request: HttpRequest, chosen: QuerySet[Message]) -> None:
        with transaction.atomic():
            # Not those that a worker holds.
            count = chosen.filter(claim=None).update(due_at=timezone.now(), tries=0)
            record("notification.retried", actor=person(request), count=count)
        messages.success(request, _("Queued to be sent again: %(count)s.") % {"count": count})
