"""Removing whatever has been finished with for `SAYSO_RETENTION_DAYS`."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from assistant.models import Conversation, ToolCall
from assistant.models.calls import OPEN, State
from project.audit import erasing
from project.audit.models import Event
from project.audit.record import record
from project.signals import erasing_old

BATCH = 100


def apply() -> None:
    """A periodic job. Safe to run twice at once."""
    if not settings.SAYSO_RETENTION_DAYS:
        return
    before = timezone.now() - timedelta(days=settings.SAYSO_RETENTION_DAYS)
    in_use = ToolCall.objects.filter(
        Q(ended_at=None) | Q(ended_at__gte=before) | Q(state=State.UNKNOWN)
    )
    idle = Conversation.objects.filter(
        ~Exists(in_use.filter(conversation=OuterRef("pk"))), updated_at__lt=before, due_at=None
    )
    for _receiver, still_needed in erasing_old.send(sender=None, before=before):
        if still_needed is not None:
            idle = idle.exclude(pk__in=still_needed)
    lone = ToolCall.objects.filter(conversation=None, ended_at__lt=before).exclude(state__in=OPEN)
    for name, rows in [("conversations", idle), ("calls_without_one", lone)]:
        # Found once, or every batch would read past all that stay.
        ids = list(rows.values_list("pk", flat=True))
        for start in range(0, len(ids), BATCH):
            _delete(name, rows.filter(pk__in=ids[start : start + BATCH]), before)
    # A call's evidence goes all at once, when the call has been over for long enough.
    old = Event.objects.filter(~Exists(in_use.filter(pk=OuterRef("call_id"))), at__lt=before)
    erasing.erase_payloads(old, cause="retention")


@transaction.atomic(durable=True)
def _delete(name: str, rows: QuerySet[Any], before: datetime) -> None:
    if ids := list(rows.select_for_update(skip_locked=True).values_list("pk", flat=True)):
        rows.filter(pk__in=ids).delete()
        record("audit.retention_applied", actor=None, before=before, deleted={name: len(ids)})
