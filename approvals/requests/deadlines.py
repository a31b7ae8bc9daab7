"""Remind, escalate, then expire. Waiting never approves anything."""

import logging
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from approvals.models import ApprovalRequest
from approvals.notifications import enqueue
from approvals.notifications.topics import Topic
from approvals.requests import lifecycle
from assistant.calls import states, wake

logger = logging.getLogger(__name__)

BATCH = 200
AFTER_A_FAULT = timedelta(minutes=1)


def enforce() -> None:
    due = ApprovalRequest.objects.filter(due_at__lte=timezone.now()).order_by("due_at")
    for request in due.select_related("call__requester")[:BATCH]:
        try:
            with transaction.atomic(durable=True):
                _enforce(lifecycle.lock(request))
        except Exception:
            logger.exception("The deadlines of request %s were not enforced.", request.pk)
            # To the back of the line, or it would hold up every request behind it.
            due.filter(pk=request.pk).update(due_at=timezone.now() + AFTER_A_FAULT)


def _enforce(request: ApprovalRequest) -> None:
    lifecycle.bring_up_to_date(request)
    if not request.is_pending:
        return
    now = timezone.now()
    if request.remind_at and request.remind_at <= now:
        request.remind_at = None
        states.record_call(request.call, "request.reminded", actor=None)
        enqueue.ask_approvers(request, Topic.REMINDER)
    for requirement in request.required:
        if requirement.is_escalated or not requirement.escalate_at or requirement.escalate_at > now:
            continue
        requirement.is_escalated = True
        requirement.save(update_fields=["is_escalated"])
        group = str(requirement.escalation_group)
        states.record_call(request.call, "request.escalated", actor=None, group=group)
        enqueue.ask_approvers(request, Topic.ESCALATED)
        wake.queue()
    lifecycle.schedule(request)
    # After an escalation or a change of group, earlier votes may be enough.
    lifecycle.count_votes(request, actor=None)
