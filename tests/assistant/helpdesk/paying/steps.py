from datetime import timedelta

from django.db.models import F
from django.db.models.functions import Now

from assistant.helpdesk.models import Refund, Transfer
from assistant.helpdesk.paying import payer
from tests.support.driving import settle


def work(times=1):
    for _ in range(times):
        for pk in Transfer.objects.exclude(due_at=None).values_list("pk", flat=True):
            Transfer.objects.filter(pk=pk).update(due_at=Now())
            payer.pay(pk)
    settle()


def let_pass(stripe, hours):
    Transfer.objects.update(began_at=F("began_at") - timedelta(hours=hours))
    Refund.objects.update(created_at=F("created_at") - timedelta(hours=hours))
    if hours >= 24:
        stripe.keys.clear()


def books(stripe):
    return [made["amount"] for made in stripe.refunds]


def status(asked):
    asked.refresh_from_db()
    assert asked.result["status"] == Refund.objects.get(call_id=asked.pk).status
    return asked.result["status"]
