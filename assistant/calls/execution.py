"""Running a call: a read at once, a write only with clearance, and no effect twice."""

import logging
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from assistant.calls import outside_results, proposals, states, wake
from assistant.calls.gate import gate
from assistant.calls.results import UNKNOWN_OUTCOME
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.profiles import access
from assistant.tools import executor, registry, timeouts
from assistant.tools.tool import (
    MAX_ERROR_CHARACTERS,
    Effect,
    Json,
    Kind,
    Tool,
    ToolError,
    UncertainError,
    UnfinishedError,
)
from project.accounts.customers import tenants_of
from project.core.database import OUTAGE, through_an_outage
from project.core.text import canonical
from project.runtime import leases, pools

logger = logging.getLogger(__name__)

MAX_RETRIES = 3
# A write that has not started is safe to try again, and a person has said that it should run.
MAX_STARTS = 20
HELD_SECONDS = 30
INTERRUPTED = ToolError("interrupted", "This kept being interrupted, and was not done.")


def execute(call_id: UUID | str) -> None:
    call = leases.claim(ToolCall, call_id, along="requester")
    if call is None:
        return
    queue = pools.READS if call.kind == Kind.READ else pools.ACTIONS
    with leases.kept(call), pools.pool(queue).share(call.requester_id, call.tool) as has_room:
        if not has_room:
            _give_back(call)
        elif call.kind == Kind.READ:
            _read(call)
        elif call.state == State.RUNNING:
            # The worker that started it is gone.
            _retry_if_safe(call)
        else:
            _write(call)


def start_reads(reads: list[ToolCall]) -> ToolCall | None:
    """In the transaction that stores them.

    Gives one that it has started, which this worker must then `finish_read`. That saves it the
    queue. The others run beside it, in the reads' own pool.
    """
    first = reads[0]
    is_ours = pools.pool(pools.MODEL).has_room(first.requester_id, first.tool) and (
        first.tool in access.tools_for(first.requester, first.conversation_id, only=first.tool)
    )
    for read in reads[is_ours:]:
        wake.read_worker(read.pk)
    if not is_ours:
        return None
    fields = {**leases.terms(), "attempts": 1, "started_at": timezone.now()}
    states.move(first, State.RUNNING, fields=fields)
    return first


def finish_read(started: ToolCall) -> None:
    with (
        leases.kept(started),
        pools.pool(pools.MODEL).share(started.requester_id, started.tool) as has_room,
    ):
        if has_room:
            _read(started, registry.get(started.tool))
        else:
            _give_back(started)


def _give_back(call: ToolCall) -> None:
    """This attempt does not count. The sweep brings it back, behind what was due before."""
    leases.update(call, lease=None, due_at=leases.after(0), attempts=call.attempts - 1)


def _read(call: ToolCall, checked: Tool | None = None) -> None:
    try:
        tool = checked if checked and checked.kind == Kind.READ else _still_permitted(call)
        executor.revalidate(tool, call.arguments)
        if call.state == State.PROPOSED:
            with leases.holding(call, states.lock) as locked:
                states.move(locked, State.RUNNING, fields={"started_at": timezone.now()})
        result = executor.look_up(tool, call.requester, lambda: _run(call, tool))
    except ToolError as error:
        _not_done(call, error)
    except UnfinishedError as unfinished:
        _not_done(call, unfinished.error)
    else:
        with leases.holding(call, states.lock) as locked:
            states.move(locked, State.SUCCEEDED, result=result)


def _write(call: ToolCall) -> None:
    if _follows_an_unfinished_write(call):
        with leases.holding(call, states.lock) as locked:
            _postpone(locked, held=gate().is_paused())
        return
    try:
        tool = _still_permitted(call)
        timeouts.check_threads(tool.name, call.requester_id)
        facts = _start(call, tool)
        if facts is None:
            return
    except ToolError as error:
        _not_done(call, error)
        return
    except UnfinishedError as unfinished:
        # Keep the approval and look again. An attempt that was made counts, so this ends.
        attempts = call.attempts - (unfinished.error.code == timeouts.UNAVAILABLE)
        pause = min(max(5, unfinished.error.retry_after_seconds or 0), HELD_SECONDS)
        leases.update(call, lease=None, due_at=leases.after(pause), attempts=attempts)
        return

    try:
        if tool.effect == Effect.DATABASE:
            executor.within_deadline(
                tool, call.requester, lambda: _effect_in_database(call, tool, facts)
            )
        else:
            executor.within_deadline(tool, call.requester, lambda: _effect_outside(call, tool))
    except ToolError as error:
        _not_done(call, error)
    except UnfinishedError as unfinished:
        # Either way the lease is taken away, which makes a late commit roll back.
        if tool.effect == Effect.DATABASE and unfinished.error.code != "timeout":
            _not_done(call, unfinished.error)
        else:
            _retry_if_safe(call)


def _start(call: ToolCall, tool: Tool) -> Json | None:
    """Commit `running`, and `began` for an outside effect, if the gate clears exactly this.

    Gives the facts on which it did.
    """
    try:
        arguments, facts = proposals.read_again(call, tool)
    except ToolError as error:
        if call.began_at:
            raise
        with leases.holding(call, states.lock) as locked:
            gate().cannot_run(locked, tool, error)
        return None
    with leases.holding(call, states.lock) as locked:
        _check_again(call, lock=True)
        locked.requester = call.requester
        is_same = canonical(arguments) == locked.arguments_json
        if not (is_same or locked.began_at):
            proposals.change_arguments(locked, tool, arguments, is_edit=False)
        clearance = gate().clearance(locked, tool, facts) if is_same else None
        if clearance is None and locked.began_at:
            states.move(locked, State.UNKNOWN, result=UNKNOWN_OUTCOME.result)
        elif clearance is None:
            gate().send_back(locked, tool, facts)
        elif gate().is_paused():
            _postpone(locked, held=True)
        else:
            now, begins = timezone.now(), tool.effect != Effect.DATABASE
            began_at = (locked.began_at or now) if begins else None
            fields = {"started_at": now, "effect": tool.effect, "began_at": began_at}
            attempt: Json = {"attempt": locked.retries + 1, "began": begins}
            states.move(locked, State.RUNNING, fields=fields, **clearance, **attempt)
        return facts if locked.state == State.RUNNING else None


def _postpone(locked: ToolCall, *, held: bool) -> None:
    # Whatever it waits for wakes it. Looking again is only for a wake-up that comes too soon.
    due_at = leases.after(HELD_SECONDS if held else 1)
    leases.update(locked, **leases.RELEASED, held=held, due_at=due_at)
    if locked.conversation and held != locked.held:
        wake.pages(locked.conversation)


def _effect_in_database(call: ToolCall, tool: Tool, cleared_facts: Json) -> None:
    try:
        with transaction.atomic(durable=True):
            # Reading the facts locks their rows, so they hold until the effect commits.
            if not _facts_hold(call, tool, cleared_facts):
                locked = leases.still_held(call, states.lock(call))
                states.move(locked, State.APPROVED, cause="The facts changed.")
                return
            # Not locked: a person's row comes after their conversation's.
            _check_again(call, lock=False)
            result = _run(call, tool)
            locked = leases.still_held(call, states.lock(call))
            states.move(locked, State.SUCCEEDED, result=result)
    except leases.LeaseLostError:
        # Rolled back: the call belongs to another worker now, or has timed out.
        return
    except OUTAGE:
        # No fault of the tool's. Unless it committed, it is retried when the lease runs out.
        logger.exception("The database failed during a write.")


def _facts_hold(call: ToolCall, tool: Tool, cleared_facts: Json) -> bool:
    try:
        return tool.facts(call.context, call.arguments) == cleared_facts
    except ToolError:
        return False


def _effect_outside(call: ToolCall, tool: Tool) -> None:
    try:
        state, result = State.SUCCEEDED, _run(call, tool)
    except ToolError as error:
        if tool.effect == Effect.IDEMPOTENT:
            raise
        state, result = State.FAILED, error.result
    except UncertainError as error:
        reason = {"reason": str(error)[:MAX_ERROR_CHARACTERS]}
        state, result = State.UNKNOWN, {"error": UNKNOWN_OUTCOME.result["error"] | reason}
    through_an_outage(lambda: outside_results.store(call, state, result))


def _retry_if_safe(call: ToolCall) -> None:
    """Deal with a write whose attempt ended with no result."""
    with leases.holding(call, states.lock) as locked:
        if locked.effect != Effect.OUTSIDE and locked.retries < MAX_RETRIES:
            fields = {"retries": locked.retries + 1, "due_at": leases.after(2**locked.retries - 1)}
            states.move(locked, State.APPROVED, fields=fields, cause="A safe retry.")
        elif locked.began_at:
            states.move(locked, State.UNKNOWN, result=UNKNOWN_OUTCOME.result)
        else:
            states.move(locked, State.FAILED, result=INTERRUPTED.result)


def _not_done(call: ToolCall, error: ToolError) -> None:
    """End a call that this attempt certainly did not carry out."""
    with leases.holding(call, states.lock) as locked:
        if locked.began_at and locked.retries:
            # An earlier attempt may have.
            states.move(locked, State.UNKNOWN, result=UNKNOWN_OUTCOME.result, cause=error.message)
        elif locked.state == State.RUNNING:
            states.move(locked, State.FAILED, result=error.result)
        else:
            states.refuse(locked, error)


def _still_permitted(call: ToolCall) -> Tool:
    if call.attempts > (MAX_STARTS if call.kind == Kind.WRITE else leases.MAX_ATTEMPTS):
        raise ToolError(INTERRUPTED.code, INTERRUPTED.message)
    tool = proposals.permitted_tool(call.requester, call.tool, call.conversation_id)
    if tool.kind != call.kind or _has_left_its_tenant(call):
        raise ToolError("permission_denied", "The tool or the account changed since it was asked.")
    return tool


def _check_again(call: ToolCall, *, lock: bool) -> None:
    """For the transaction that lets a write happen, since its facts may have taken a while."""
    call.requester = call.requester.afresh(lock=lock)
    _still_permitted(call)


def _has_left_its_tenant(call: ToolCall) -> bool:
    if call.requester.tenant_id == call.tenant_id:
        return False
    # A guest who gains a customer id keeps their first tenant too.
    return not (call.tenant_id and tenants_of(call.requester).filter(pk=call.tenant_id).exists())


def _follows_an_unfinished_write(call: ToolCall) -> bool:
    if not call.index:
        return False
    earlier = ToolCall.objects.filter(
        conversation=call.conversation_id, step=call.step, index__lt=call.index, kind=Kind.WRITE
    )
    return earlier.filter(state__in=[State.APPROVED, State.RUNNING]).exists()


def _run(call: ToolCall, tool: Tool) -> Json:
    return executor.run(tool, call.context, call.arguments)
