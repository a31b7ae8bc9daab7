"""Signed evidence that the clock was set back, without which later events would look backdated."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from project.audit import keys
from project.audit.formats import CLOCK_STEP, LONGEST_DELAY, ClockStep, Statement
from project.audit.models import Checkpoint, Event, read_payload
from project.core.statements import Sql, prepared

# A smaller step needs no evidence: it is well within what verification allows.
SMALLEST_STEP = LONGEST_DELAY / 2


def checkpoint_well_after(now: datetime) -> Sql:
    return _last_checkpoint_from.sql(now + SMALLEST_STEP)


@prepared
def _last_checkpoint_from(time: Any) -> QuerySet[Any]:
    last = Checkpoint.objects.order_by("-position").values("position")[:1]
    return Checkpoint.objects.filter(position=last, at__gte=time).values("position")


def unrecorded_step(last: Statement | None, now: datetime) -> ClockStep | None:
    if not last or last.at - now < SMALLEST_STEP or _earliest(last) - now < SMALLEST_STEP:
        return None
    # A machine with a key of its own must sign nothing.
    if not last.is_signed_by(keys.trusted()):
        return None
    step = ClockStep(last.position, last.hash, now)
    return replace(step, signature=keys.sign(step.message))


def oldest_allowed(last: Statement) -> datetime:
    """No event that this checkpoint leaves out can honestly be dated earlier."""
    return _earliest(last) - LONGEST_DELAY


def _earliest(last: Statement) -> datetime:
    """The earliest time that the key has vouched for, at this checkpoint or since."""
    events = Event.objects.filter(kind=CLOCK_STEP, call_id=None)
    texts = events.exclude(link__position__lte=last.position).values_list("payload__text")
    steps = [ClockStep.signed(read_payload(text), keys.trusted()) for (text,) in texts]
    return min([last.at, *(step.clock for step in steps if step and step.follows(last))])
