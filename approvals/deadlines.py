"""Remind, escalate, then expire. Waiting never approves anything."""

from django.db import transaction
from django.utils import timezone

from approvals import lifecycle
from approvals.models import ApprovalRequest, Notification
from approvals.notifications import outbox
from assistant.calls import states
from project.live import hub

BATCH = 200


def enforce() -> None:
    due = ApprovalRequest.objects.filter(due_at__lte=timezone.now()).order_by("due_at")
    for request in due.select_related("call")[:BATCH]:
        with transaction.atomic(durable=True):
            _enforce(lifecycle.lock(request))


def _enforce(request: ApprovalRequest) -> None:
    if request.state == ApprovalRequest.State.PENDING:
        lifecycle.bring_up_to_date(request)
    if request.state != ApprovalRequest.State.PENDING:
        return
    now = timezone.now()
    if request.remind_at and request.remind_at <= now:
        request.remind_at = None
        states.record_call(request.call, "request.reminded", actor=None)
        outbox.ask_approvers(request, Notification.Kind.REMINDER)
    for requirement in request.requirements.filter(is_escalated=False, escalate_at__lte=now):
        requirement.is_escalated = True
        requirement.save(update_fields=["is_escalated"])
        group = str(requirement.escalation_group)
        states.record_call(request.call, "request.escalated", actor=None, group=group)
        outbox.ask_approvers(request, Notification.Kind.ESCALATED)
        hub.publish_on_commit(hub.SUPERVISORS, "queue")
    lifecycle.schedule(request)
