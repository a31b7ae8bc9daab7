"""From what a model asked for to a stored call: refused, about to run, or at the gate."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet

from assistant.calls import states
from assistant.calls.gate import gate
from assistant.models import ToolCall
from assistant.models.calls import OPEN, WAITING, State
from assistant.profiles import access
from assistant.tools import executor, large_catalogue, registry
from assistant.tools.tool import (
    ArgumentsError,
    Context,
    Effect,
    Json,
    Kind,
    Tool,
    ToolError,
    UnfinishedError,
)
from project.accounts.models import User
from project.core import statements
from project.core.masking import MASK
from project.core.statements import prepared
from project.core.text import canonical, scalars, sha256, storable
from project.runtime import leases

ALREADY_REJECTED = "already_rejected"
DUPLICATE = ("duplicate", "The same action was already requested and is still open.")
ALREADY_DONE = ToolError("already_done", "This action has just been done. Do not repeat it.")


@dataclass
class Proposal:
    name: str
    text: str
    id: uuid.UUID = field(default_factory=uuid.uuid4)
    tool: Tool | None = None
    given: Json | None = None
    arguments: Json | None = None
    facts: Json = field(default_factory=dict)
    for_the_gate: Any = None
    refusal: ToolError | None = None


def permitted_tool(user: User, name: str, conversation_id: uuid.UUID | None) -> Tool:
    # Only this tool's own check is run, since the caller may hold locks.
    wanted = None if name == registry.FIND_TOOLS else name
    tools = access.tools_for(user, conversation_id, only=wanted)
    if name in tools:
        return tools[name]
    if name == registry.FIND_TOOLS and tools:
        return large_catalogue.finder(tools.values())
    if name in registry.all_tools():
        raise ToolError("permission_denied", "This user may not use this tool.")
    raise ToolError("unknown_tool", "There is no such tool. Use only the tools you were given.")


def check(proposal: Proposal, user: User, conversation_id: uuid.UUID | None) -> None:
    """Validate and authorise. A tool's facts may take the network, so no transaction is open."""
    try:
        tool = permitted_tool(user, proposal.name, conversation_id)
        proposal.tool = tool
        proposal.given = executor.parse_arguments(proposal.text)
        context = Context(user, proposal.id, conversation_id)
        proposal.arguments = tool.resolve(context, executor.validate(tool, proposal.given))
        proposal.facts = executor.facts(tool, context, proposal.arguments)
        if tool.kind == Kind.WRITE:
            proposal.for_the_gate = gate().prepare(context, tool, proposal.arguments)
    except ToolError as error:
        proposal.refusal = error
    except UnfinishedError as unfinished:
        proposal.refusal = unfinished.error


def read_again(call: ToolCall, tool: Tool) -> tuple[Json, Json]:
    """A waiting write's arguments as its tool would take them today, and its facts."""
    try:
        arguments = executor.validate(tool, call.arguments)
    except ArgumentsError as error:
        message = f"The tool no longer takes these arguments. {error.message}"
        raise ToolError("no_longer_valid", message) from None
    try:
        return arguments, executor.facts(tool, call.context, arguments)
    except ToolError as error:
        if error.retry_after_seconds is None:
            raise
        # The read failed, which says nothing about the write.
        raise UnfinishedError(error) from None


def store(
    proposal: Proposal, *, requester: User, asked_at: datetime, model: str = "", **place: Any
) -> ToolCall:
    """Store a checked proposal, in the transaction that has its conversation locked.

    A read is left due, for the caller to start.
    """
    tool = proposal.tool or registry.get(proposal.name)
    arguments_json = "" if proposal.arguments is None else canonical(proposal.arguments)
    is_write = tool is not None and tool.kind == Kind.WRITE
    runs_at_once = not is_write and not proposal.refusal
    mark = fingerprint(proposal.name, arguments_json) if is_write and arguments_json else ""
    call = ToolCall(
        id=proposal.id,
        requester=requester,
        tenant_id=requester.tenant_id,
        tool=storable(proposal.name)[:64],
        kind=tool.kind if tool else "",
        effect=tool.effect if tool and is_write else "",
        original_arguments_json=arguments_json,
        arguments_json=arguments_json,
        original_fingerprint=mark,
        fingerprint=mark,
        sensitive=_sensitive_values(tool, proposal.given, proposal.arguments) if tool else [],
        due_at=leases.after(0) if runs_at_once else None,
        **place,
    )
    statements.insert(call)
    # What the model wrote is recorded only where the header and the arguments do not say it.
    written: Json = {} if tool else {"name": call.tool}
    if canonical(given := _as_proposed(proposal, tool)) != arguments_json:
        written["proposed"] = given
    states.record_call(
        call,
        "call.proposed",
        actor=requester,
        tool_kind=call.kind,
        origin=call.origin,
        model=model,
        arguments=proposal.arguments,
        **written,
    )
    if runs_at_once:
        return call
    if refusal := proposal.refusal or _obstacle(call, asked_at):
        states.refuse(call, refusal)
    elif tool:
        try:
            gate().submit(call, tool, proposal.facts, proposal.for_the_gate)
        except ToolError as error:
            states.refuse(call, error)
    return call


def change_arguments(call: ToolCall, tool: Tool, arguments: Json, *, is_edit: bool) -> None:
    """Give a locked write a reviewer's arguments, or those that its tool now makes of its own."""
    call.requester.lock()
    mark = fingerprint(call.tool, canonical(arguments))
    if ToolCall.objects.filter(
        _same_writes(call.pk, mark), requester=call.requester, state__in=OPEN
    ).exists():
        raise ToolError(*DUPLICATE)
    if not is_edit:
        # So that this is not put down to a reviewer.
        edited = {name: change["from"] for name, change in call.changes.items()}
        call.original_arguments_json = canonical(arguments | edited)
    call.arguments_json, call.fingerprint = canonical(arguments), mark
    call.sensitive = sorted({*call.sensitive, *_sensitive_values(tool, arguments)})
    call.save(
        update_fields=["original_arguments_json", "arguments_json", "fingerprint", "sensitive"]
    )


def fingerprint(tool: str, arguments_json: str) -> str:
    return sha256(f"{tool} {arguments_json}")


def _same_writes(call_id: Any, mark: Any) -> Q:
    """Other writes with this fingerprint, as proposed or as edited."""
    return (Q(fingerprint=mark) | Q(original_fingerprint=mark)) & ~Q(pk=call_id)


@prepared
def _rivals(call_id: Any, requester_id: Any, mark: Any, asked_at: Any) -> QuerySet[ToolCall, Any]:
    """The requester's waiting writes and recent repeats: each one's state, and which it is."""
    recent = Q(ended_at=None) | Q(ended_at__gte=asked_at) | Q(state=State.UNKNOWN)
    repeat = _same_writes(call_id, mark)
    theirs = ToolCall.objects.filter(recent, repeat | Q(state__in=WAITING), requester=requester_id)
    return theirs.annotate(is_repeat=repeat).values_list("state", "is_repeat")


def _sensitive_values(tool: Tool, *versions: Json | None) -> list[str]:
    values = [version.get(name) for version in versions if version for name in tool.sensitive]
    return sorted(set(scalars(values)))


def _as_proposed(proposal: Proposal, tool: Tool | None) -> Json | str:
    if tool and tool.sensitive and proposal.arguments is None:
        # In arguments that are not valid, a sensitive value could be anywhere.
        return MASK
    if proposal.given is None:
        return proposal.text[: settings.SAYSO_MAX_ARGUMENT_BYTES]
    return proposal.given


def _obstacle(call: ToolCall, asked_at: datetime) -> ToolError | None:
    """Why a valid write may not be queued, if there is a reason."""
    restored_at = call.conversation.restored_at if call.conversation else None
    if restored_at and asked_at < restored_at and call.effect != Effect.DATABASE:
        return ToolError(
            "restored",
            "The system was restored from a backup, so this may already have been done. "
            "Tell the user to check, and to ask again if it is still needed.",
        )
    call.requester.lock()
    rivals = _rivals(call.pk, call.requester_id, call.fingerprint, asked_at)
    earlier = {state for state, is_repeat in rivals if is_repeat}
    if earlier.intersection(OPEN):
        return ToolError(*DUPLICATE)
    if State.REJECTED in earlier:
        return ToolError(ALREADY_REJECTED, "This action was rejected. Do not ask for it again.")
    if State.CANCELLED in earlier:
        return ToolError("already_cancelled", "The user has just cancelled this action.")
    if State.SUCCEEDED in earlier:
        return ALREADY_DONE

    waiting = sum(state in WAITING for state, _ in rivals)
    if waiting >= (most := settings.SAYSO_MAX_OPEN_REQUESTS):
        return ToolError(
            "limit_reached", f"This user already has {most} open requests. One must end first."
        )
    return None
