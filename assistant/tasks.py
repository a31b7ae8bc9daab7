"""Tasks carry only an id, and may be lost or delivered twice: the rows say what is due."""

from uuid import UUID

from celery import shared_task
from django.db.models import QuerySet
from django.db.models.functions import Now

from assistant.calls import execution
from assistant.loop import steps
from assistant.models import Conversation, Leased, ToolCall
from project import disk, pools
from project.celery import run_here

SWEEP_BATCH = 200


@shared_task
def advance(conversation_id: str) -> None:
    steps.advance(conversation_id)


@shared_task
def execute(call_id: str) -> None:
    execution.execute(call_id)


def sweep() -> None:
    """Take up whatever lost its message or its worker. This goes on while Redis is down."""
    for call_id in _due(ToolCall.objects.all()):
        run_here(execute, call_id)
    for conversation_id in _due(Conversation.objects.all()):
        run_here(advance, conversation_id, queue=pools.MODEL)


def _due(rows: QuerySet[Leased]) -> list[UUID]:
    due = rows.filter(due_at__lte=Now()).order_by("due_at")
    ids = list(due.values_list("pk", flat=True)[:SWEEP_BATCH])
    # A claim may fit on a full disk where the work does not, and would use up its attempts.
    return ids if ids and not disk.is_full() else []
