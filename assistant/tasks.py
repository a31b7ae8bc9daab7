"""Tasks carry only an id, and may be lost or delivered twice: the rows say what is due."""

from celery import shared_task

from assistant.attachments import uploads
from assistant.calls import execution
from assistant.chat import visits
from assistant.loop import steps
from assistant.models import Conversation, ToolCall
from assistant.privacy import retention
from assistant.tools.tool import Kind
from project.runtime import celery, periodic, pools


@shared_task
def advance(conversation_id: str) -> None:
    steps.advance(conversation_id)


@shared_task
def execute(call_id: str) -> None:
    execution.execute(call_id)


def sweep() -> None:
    celery.sweep(execute, ToolCall.objects.filter(kind=Kind.WRITE))
    celery.sweep(execute, ToolCall.objects.filter(kind=Kind.READ), queue=pools.READS)
    celery.sweep(advance, Conversation.objects.all(), queue=pools.MODEL)


periodic.every(1, sweep)
periodic.every(900, retention.apply)
periodic.every(900, uploads.clear_unsent)
periodic.every(900, visits.erase_old)
