"""Telling supervisors of a refund that Stripe did not simply pay."""

from typing import Any

from django.conf import settings
from django.db.models import QuerySet, TextChoices
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from assistant.helpdesk.models import Refund
from project.accounts.models import User, supervisors
from project.audit.record import record
from project.notifications import enqueue
from project.notifications.news import News


class Topic(TextChoices):
    PAID = "refund.paid", _("A refund that was waiting is paid")
    FAILED = "refund.failed", _("A refund failed")
    DELAYED = "refund.delayed", _("A refund is held up")
    REVIVED = "refund.revived", _("A failed refund went through after all")


TABS = {Topic.PAID: "?status=paid", Topic.FAILED: "?status=failed"}


def tell_supervisors(refund: Refund, topic: Topic) -> None:
    enqueue.news({RefundNews.key: str(refund.pk), "topic": topic}, _recipients)


def _recipients() -> QuerySet[User]:
    return supervisors().exclude(email="")


class RefundNews(News[Refund]):
    key = "refund"
    list_page = "helpdesk:refunds"

    @classmethod
    def rows(cls) -> QuerySet[Refund]:
        return Refund.objects.select_related("order")

    def is_fresh(self) -> bool:
        person = self.message.recipient_id
        if person and not _recipients().filter(pk=person).exists():
            return False
        if self.topic in (Topic.FAILED, Topic.DELAYED):
            return not self.about.paid_at
        return not self.about.failed_at

    def text(self) -> str:
        return f"{Topic(self.topic).label}: {self.about}"

    def path(self) -> str:
        return reverse(self.list_page) + TABS.get(Topic(self.topic), "")

    def data(self) -> dict[str, Any]:
        return {
            "refund_id": str(self.about.call_id),
            "url": settings.SAYSO_PUBLIC_URL + self.path(),
        }

    def record(self, kind: str, **details: Any) -> None:
        record(kind, actor=None, call_id=self.about.call_id, **details)
