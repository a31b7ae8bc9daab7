from celery import shared_task
from django.conf import settings

from assistant.helpdesk import staff_reply_mail
from assistant.helpdesk.actions import tickets, uploads
from assistant.helpdesk.models import Transfer, Upload
from assistant.helpdesk.paying import announcing, payer
from assistant.helpdesk.paying.news import RefundNews
from assistant.helpdesk.ticket_news import TicketNews
from project.notifications import channels
from project.runtime import celery, outbox, periodic


@shared_task
def process_upload(upload_id: str) -> None:
    uploads.process(upload_id)


@shared_task
def pay_refund(call_id: str) -> None:
    payer.pay(call_id)


def sweep_refunds() -> None:
    celery.sweep(pay_refund, Transfer.objects.all())


def sweep_uploads() -> None:
    celery.sweep(process_upload, Upload.objects.all())
    uploads.forget_old()


periodic.every(5, sweep_uploads)
# With or without their part, since what was approved is still owed.
periodic.every(5, sweep_refunds)
channels.register(RefundNews)
if "tickets" in settings.SAYSO_HELPDESK:
    periodic.every(5, tickets.remind)
    channels.register(TicketNews)
    outbox.register(staff_reply_mail.KIND)
if "refunds" in settings.SAYSO_HELPDESK:
    outbox.register(announcing.KIND)
if "articles" in settings.SAYSO_HELPDESK and settings.SAYSO_SEARCH_MODEL:
    from assistant.helpdesk import meaning

    periodic.every(5, meaning.embed_some)
