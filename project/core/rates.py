from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_noop

from project.core.errors import LimitError


def seconds_to_wait(sent: QuerySet[Any]) -> int:
    """Until one more may join `sent` within `SAYSO_MESSAGES_PER_MINUTE`. Zero if it may now."""
    minute_ago, most = timezone.now() - timedelta(minutes=1), settings.SAYSO_MESSAGES_PER_MINUTE
    recent = sent.filter(created_at__gt=minute_ago).order_by("-created_at")
    oldest = recent.values_list("created_at", flat=True)[most - 1 : most].first()
    return int((oldest - minute_ago).total_seconds()) + 1 if oldest else 0


def check_message_rate(sent: QuerySet[Any]) -> None:
    if seconds := seconds_to_wait(sent):
        message = gettext_noop(
            "You are sending messages too quickly. Try again in %(seconds)s seconds."
        )
        raise LimitError(message, retry_after=seconds, seconds=seconds)
