from uuid import UUID

from celery import shared_task

from approvals.notifications import channels
from approvals.requests import deadlines, rereading
from project.runtime import outbox, periodic


@shared_task
def reread(call_id: str) -> None:
    rereading.if_there_is_room(UUID(call_id))


periodic.every(5, deadlines.enforce)
outbox.register(*channels.ALL)
