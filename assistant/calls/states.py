"""The arrows between a call's states. Each commits with its audit event and its wake-ups."""

from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from assistant.calls import asides, results, wake
from assistant.calls.gate import gate
from assistant.models import Conversation, Entry, ToolCall
from assistant.models.calls import State
from assistant.tools import audiences
from assistant.tools.tool import Json, Kind, ToolError
from project.accounts.models import User
from project.audit.record import record
from project.core.statements import prepared
from project.core.text import json_text
from project.runtime import leases

ARROWS: dict[str, set[State]] = {
    State.PROPOSED: {State.REFUSED, State.RUNNING, State.AWAITING_APPROVAL},
    State.AWAITING_APPROVAL: {
        State.APPROVED,
        State.REJECTED,
        State.EXPIRED,
        State.CANCELLED,
        State.REFUSED,
        # Only on restoring a backup, after which it may have been approved and done.
        State.UNKNOWN,
    },
    State.APPROVED: {
        State.RUNNING,
        State.AWAITING_APPROVAL,
        State.REFUSED,
        State.CANCELLED,
        State.EXPIRED,
        # Between tries of an idempotent effect, the first try may still have worked.
        State.UNKNOWN,
        State.SUCCEEDED,
    },
    State.RUNNING: {State.SUCCEEDED, State.FAILED, State.UNKNOWN, State.APPROVED},
    State.UNKNOWN: {State.SUCCEEDED, State.FAILED},
    # Only where a person settled it, and the attempt's own result then says otherwise.
    State.SUCCEEDED: {State.FAILED},
    State.FAILED: {State.SUCCEEDED},
}


class IllegalMoveError(Exception):
    pass


def lock(call: ToolCall) -> ToolCall:
    """The call as it is now, locked. The order is always conversation, call, person."""
    is_loaded = ToolCall.requester.is_cached(call)
    shape = {"with_conversation": bool(call.conversation_id), "with_requester": not is_loaded}
    if not (locked := _locked.first(call.pk, **shape)):
        raise ToolCall.DoesNotExist
    if is_loaded:
        locked.requester = call.requester
    return locked


@prepared
def _locked(pk: Any, *, with_conversation: bool, with_requester: bool) -> QuerySet[ToolCall]:
    # A step's calls are stored together, so this cannot go out of date.
    others = ToolCall.objects.filter(conversation=OuterRef("conversation"), step=OuterRef("step"))
    rows: QuerySet[Any] = ToolCall.objects.filter(pk=pk)
    rows = rows.annotate(is_alone=~Exists(others.exclude(pk=pk)))
    if with_requester:
        rows = rows.select_related("requester")
    if not with_conversation:
        return rows.select_for_update(no_key=True, of=["self"])
    rows = rows.filter(conversation__isnull=False).select_related("conversation")
    own = [field.name for field in ToolCall._meta.concrete_fields]
    rows = rows.only(*own, *(f"conversation__{name}" for name in ("owner", "open_step", "length")))
    # PostgreSQL locks them in the order in which they are named.
    return rows.select_for_update(no_key=True, of=["conversation", "self"])


@prepared
def _in_state(pk: Any, state: Any) -> QuerySet[ToolCall]:
    return ToolCall.objects.filter(pk=pk, state=state)


def move(
    call: ToolCall,
    state: State,
    *,
    actor: User | None = None,
    result: Json | None = None,
    fields: Json | None = None,
    **details: Any,
) -> None:
    """Take one arrow from a locked call's state. An ending needs its `result`."""
    is_unapproved_start = (call.state, state) == (State.PROPOSED, State.RUNNING)
    is_barred = (is_unapproved_start and call.kind != Kind.READ) or (
        call.has_an_outcome and "corrected_at" not in (fields or {})
    )
    if state not in ARROWS.get(call.state, ()) or is_barred:
        raise IllegalMoveError(f"A {call.kind} call cannot go from {call.state} to {state}.")

    changes: Json = {"state": state, "held": False}
    if state != State.RUNNING:
        changes |= leases.RELEASED | {
            "due_at": leases.after(0) if state == State.APPROVED else None
        }
    if result is not None:
        # An error is short already, and must keep its shape.
        most = settings.SAYSO_MAX_RESULT_BYTES
        result_json = audiences.fit(result, most) if state == State.SUCCEEDED else json_text(result)
        changes |= {"result_json": result_json, "ended_at": timezone.now()}
        changes["first_ended_at"] = call.first_ended_at or call.ended_at
    changes |= fields or {}
    if not _in_state.update(call.pk, call.state, **changes):
        raise IllegalMoveError(f"The call is no longer {call.state}.")
    for name, value in changes.items():
        setattr(call, name, value)

    if result is not None:
        details["result"] = call.result
    record_call(call, f"call.{state}", actor=actor, **details)
    _announce(call)
    if call.kind == Kind.WRITE:
        gate().moved(call, actor)


def amend(locked: ToolCall, result: Json, *, actor: User | None = None) -> None:
    """Give a write that succeeded a newer result, and tell its requester and the model.

    It is for an effect that goes on after the call, as a refund does until it is paid.
    """
    if (locked.kind, locked.state) != (Kind.WRITE, State.SUCCEEDED):
        raise IllegalMoveError(f"A {locked.kind} call that is {locked.state} cannot be amended.")
    locked.result_json = audiences.fit(result, settings.SAYSO_MAX_RESULT_BYTES)
    locked.save(update_fields=["result_json"])
    record_call(locked, "call.amended", actor=actor, result=locked.result)
    _announce(locked)
    gate().amended(locked)


def refuse(call: ToolCall, error: ToolError, **details: Any) -> None:
    if error.code == "limit_reached":
        record_call(call, "limit.reached", actor=None, limit=error.message)
    move(call, State.REFUSED, result=error.result, **details)


def record_call(call: ToolCall, kind: str, *, actor: User | None, **details: Any) -> None:
    record(
        kind,
        actor=actor,
        subject=call.requester,
        # A name that the model made up could hold anything, and a header cannot be erased.
        tool=call.tool if call.kind else "",
        call_id=call.pk,
        conversation_id=call.conversation_id,
        sensitive=call.sensitive,
        sensitive_fields=call.sensitive_fields,
        **details,
    )


def _announce(call: ToolCall) -> None:
    if call.state == State.APPROVED:
        wake.action_worker(call.pk)
    if call.kind == Kind.WRITE:
        wake.queue()
    if conversation := call.conversation:
        wake.pages(conversation)
        if call.has_ended and call.kind == Kind.WRITE:
            asides.show_outcome(call)
        if call.has_ended:
            _tell_the_loop(call, conversation)


def _tell_the_loop(ended: ToolCall, conversation: Conversation) -> None:
    step = [] if ended.is_alone else ToolCall.of_step(conversation.pk, ended.step)
    unfinished = [other for other in step if not other.has_ended]
    for other in unfinished:
        if other.state == State.APPROVED and other.index > ended.index:
            wake.call(other)

    if ended.step != conversation.open_step:
        parts = json_text([results.update(ended)])
        conversation.entries.create(kind=Entry.Kind.UPDATE, parts=parts)
        conversation.has_inbox = True
        conversation.save(update_fields=["has_inbox"])
        wake.conversation(conversation)
    elif all(other.kind == Kind.WRITE for other in unfinished):
        wake.conversation(conversation)
