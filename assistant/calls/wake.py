"""Waking workers and pages, once the transaction that changed something has committed."""

from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from assistant.models import Conversation, ToolCall
from assistant.models.calls import State
from project.core.statements import prepared
from project.runtime import leases, live, pools
from project.runtime.celery import send_on_commit


def conversation(locked: Conversation) -> None:
    """Make it due. If a worker holds it, that worker reads the inbox as it lets go."""
    if _unleased.update(locked.pk, due_at=leases.after(0), updated_at=timezone.now()):
        model_worker(locked.pk)


@prepared
def _unleased(pk: Any) -> QuerySet[Conversation]:
    return Conversation.objects.filter(pk=pk, lease=None)


def model_worker(conversation_id: object) -> None:
    send_on_commit("assistant.tasks.advance", conversation_id, queue=pools.MODEL)


def call(approved: ToolCall) -> None:
    """Make it due, unless a worker holds it or it has moved on since it was read."""
    waiting = ToolCall.objects.filter(pk=approved.pk, state=State.APPROVED, lease=None)
    if waiting.update(due_at=Now()):
        action_worker(approved.pk)


def action_worker(call_id: object) -> None:
    send_on_commit("assistant.tasks.execute", call_id)


def read_worker(call_id: object) -> None:
    send_on_commit("assistant.tasks.execute", call_id, queue=pools.READS)


def pages(changed: Conversation) -> None:
    live.publish_on_commit(live.user_topic(changed.owner_id), "conversation", id=str(changed.pk))


def queue() -> None:
    live.publish_on_commit(live.SUPERVISORS, "queue")
