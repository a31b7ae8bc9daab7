"""Making a restored database safe: it knows nothing of what was done after its backup."""

from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from approvals.actions import write_pause
from assistant.calls import states
from assistant.calls.results import UNKNOWN_OUTCOME
from assistant.models import Conversation, ToolCall
from assistant.models.calls import UNFINISHED, State
from assistant.tools.tool import Effect, Kind
from project.audit import checkpoints
from project.audit.record import record
from project.signals import restored

CAUSE = "The database was restored from a backup, after which this may have been done."


def after_restore() -> int:
    """Says how many writes are now `unknown`. Nothing else may be running."""
    # The backup may also hold rules and approvers that have since been withdrawn.
    write_pause.pause(actor=None)
    with transaction.atomic(durable=True):
        # A turn that goes on could ask again for what it has already done.
        Conversation.objects.update(restored_at=timezone.now())
        Session.objects.all().delete()
        # An effect in this database was undone with it. An idempotency key may have lapsed.
        writes = ToolCall.objects.filter(kind=Kind.WRITE, state__in=UNFINISHED)
        outside = list(writes.exclude(effect=Effect.DATABASE).order_by("created_at"))
        record("site.restored", actor=None, unknown_writes=len(outside))
        for call in outside:
            _mark_unknown(states.lock(call))
        restored.send(sender=None)
    # These vouch for events that are lost, and the chain now goes on differently.
    if (copies := checkpoints.copies_path()).exists():
        copies.rename(copies.with_suffix(f".until-{timezone.now():%Y%m%dT%H%M%S}.jsonl"))
    return len(outside)


def _mark_unknown(call: ToolCall) -> None:
    fields = {"began_at": call.began_at or timezone.now()}
    states.move(call, State.UNKNOWN, result=UNKNOWN_OUTCOME.result, fields=fields, cause=CAUSE)
