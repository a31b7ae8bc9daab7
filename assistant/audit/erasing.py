"""Emptying payloads in the one way that verification accepts."""

from django.db import transaction
from django.db.models import QuerySet

from assistant.audit import chain, checkpoints, keys
from assistant.audit.formats import ERASURE, erasure_message
from assistant.audit.models import Event, Payload
from assistant.audit.record import record

# An erasure's own event, and the prompt, which old and new requests share. Neither is personal.
KEPT = [ERASURE, "snapshot.stored"]


def erase_payloads(events: QuerySet[Event], *, cause: str) -> int:
    """Erase these events' details, a batch at a time, each under a signed event of its own."""
    checkpoints.check_key(checkpoints.latest())
    erased = 0
    # Not one that is missing already: an erasure must not cover that up.
    intact = events.filter(payload__isnull=False, payload__erased_by=None).exclude(kind__in=KEPT)
    for ids in chain.id_batches(intact):
        with transaction.atomic():
            # No actor: this payload must outlast anyone's erasure.
            signature = keys.sign(erasure_message(ids))
            event = record(ERASURE, actor=None, cause=cause, events=ids, signature=signature)
            payloads = Payload.objects.filter(pk__in=ids, erased_by=None)
            erased += payloads.update(text="", salt="", subject_id=None, erased_by=event)
    return erased
