from celery import shared_task
from django.db.models.functions import Now

from assistant.helpdesk.actions import uploads
from assistant.helpdesk.models import Upload
from project.celery import run_here


@shared_task
def process_upload(upload_id: str) -> None:
    uploads.process(upload_id)


def sweep() -> None:
    """Take up uploads that lost their message or their worker."""
    for upload_id in Upload.objects.filter(due_at__lte=Now()).values_list("pk", flat=True):
        run_here(process_upload, upload_id)
    uploads.forget_old()
