"""Tasks carry only an id, and may be lost or delivered twice: the rows say what is due."""

from uuid import UUID

from celery import shared_task
from django.db.models import QuerySet
from django.db.models.functions import Now

from assistant import wake
from assistant.calls import execution
from assistant.loop import steps
from assistant.models import Conversation, Leased, ToolCall

SWEEP_BATCH = 200


@shared_task
def advance(conversation_id: str) -> None:
    steps.advance(conversation_id)


@shared_task
def execute(call_id: str) -> None:
    execution.execute(call_id)


def sweep() -> None:
    """Wake whatever lost its message or its worker."""
    for call_id in _due(ToolCall.objects.all()):
        wake.action_worker(call_id)
    for conversation_id in _due(Conversation.objects.all()):
        wake.model_worker(conversation_id)


def _due(rows: QuerySet[Leased]) -> list[UUID]:
    due = rows.filter(due_at__lte=Now()).order_by("due_at")
    return list(due.values_list("pk", flat=True)[:SWEEP_BATCH])
