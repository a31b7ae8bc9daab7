"""Storing what came of an outside effect, however late: its attempt alone knows the truth."""

from django.db import transaction
from django.utils import timezone

from assistant.calls import states
from assistant.calls.gate import gate
from assistant.calls.proposals import ALREADY_DONE
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools.tool import Json
from project.core.changes import change
from project.core.database import take_turns

CAUSE = "The attempt's own result came after a person had settled it otherwise."


def store(call: ToolCall, state: State, result: Json) -> None:
    with change():
        locked = states.lock(call)
        if state not in states.ARROWS.get(locked.state, ()):
            states.record_call(locked, "call.late_result", actor=None, state=state, result=result)
            return
        if not locked.has_an_outcome:
            states.move(locked, state, result=result)
            return
    _correct(call, state, result)


@transaction.atomic(durable=True)
def _correct(call: ToolCall, state: State, result: Json) -> None:
    take_turns()
    list(call.requester.conversations.select_for_update(no_key=True).values("pk"))
    if (locked := states.lock(call)).state == state:
        return
    states.move(locked, state, result=result, fields={"corrected_at": timezone.now()}, cause=CAUSE)
    if state == State.SUCCEEDED:
        _hold_back_repeats(locked)


def _hold_back_repeats(done: ToolCall) -> None:
    """The requester was told that it had not been done, and may well have asked again."""
    # A repeat that is being proposed just now takes this lock too, and then finds the outcome.
    done.requester.lock()
    since = done.requester.calls.filter(
        tool=done.tool, ended_at=None, created_at__gte=done.began_at
    )
    for call in map(states.lock, since.order_by("created_at")):
        if not call.can_be_cancelled:
            continue
        if call.fingerprint in (done.fingerprint, done.original_fingerprint):
            states.refuse(call, ALREADY_DONE, cause=CAUSE)
        else:
            # The model may have put the same thing in other words.
            gate().doubt(call)
