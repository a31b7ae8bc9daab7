from uuid import UUID

from celery import shared_task

from approvals.notifications.news import RequestNews
from approvals.requests import deadlines, rereading
from project.notifications import channels
from project.runtime import periodic


@shared_task
def reread(call_id: str) -> None:
    rereading.if_there_is_room(UUID(call_id))


periodic.every(5, deadlines.enforce)
channels.register(RequestNews)
