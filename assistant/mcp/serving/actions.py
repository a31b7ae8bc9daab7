"""A call from an outside agent. It takes the same path as a model's, with no conversation."""

import json

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from assistant.calls import proposals, wake
from assistant.calls.proposals import Proposal
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.remote.models import AgentCall
from assistant.tools import registry
from assistant.tools.tool import ArgumentsError, Json, Kind, ToolError
from project.accounts import rates
from project.accounts.models import User
from project.audit.record import record
from project.core.text import sha256, storable

KEY = "idempotency_key"
MAX_KEY = 255


def call_tool(name: str, arguments: Json, *, actor: User) -> ToolCall:
    """Store the call, or find the one that its key already names. Raises `ToolError` for none."""
    if actor.is_auditor:
        raise ToolError("permission_denied", "Auditors can read calls, but not make them.")
    try:
        return _call_tool(name, arguments, actor)
    except ToolError as error:
        if error.code == "limit_reached":
            rates.record_refusal(actor, error.message, record, "limit.reached", limit=error.message)
        raise


def _call_tool(name: str, arguments: Json, actor: User) -> ToolCall:
    fingerprint = sha256(json.dumps([name, arguments], sort_keys=True))
    tool, key = registry.get(name), arguments.get(KEY)
    is_write = tool is not None and tool.kind == Kind.WRITE
    if not (isinstance(key, str) and len(key) <= MAX_KEY and key == storable(key)):
        key = ""
    # Also before checking, which may take the network.
    if earlier := _repeated(key, fingerprint, actor):
        return earlier
    _check_rate(actor)

    if not (tool and KEY in tool.parameters.get("properties", {})):
        arguments = {field: value for field, value in arguments.items() if field != KEY}
    text = storable(json.dumps(arguments, separators=(",", ":"), ensure_ascii=False))
    proposal = Proposal(storable(name), text)
    proposals.check(proposal, actor, None)
    if is_write and not key and not proposal.refusal:
        proposal.refusal = ArgumentsError({KEY: f"Give a text of 1 to {MAX_KEY} characters."})

    with transaction.atomic(durable=True):
        actor.lock()
        if earlier := _repeated(key, fingerprint, actor):
            return earlier
        _check_rate(actor)
        call = proposals.store(
            proposal, requester=actor, asked_at=timezone.now(), origin=ToolCall.Origin.MCP
        )
        if call.state == State.PROPOSED:
            wake.read_worker(call.pk)
        AgentCall.objects.create(
            call=call,
            requester=actor,
            idempotency_key=key if is_write else "",
            fingerprint=fingerprint,
        )
    return call


def _repeated(key: str, fingerprint: str, actor: User) -> ToolCall | None:
    keyed = AgentCall.objects.filter(requester=actor).exclude(idempotency_key="")
    if not (earlier := keyed.filter(idempotency_key=key).first()):
        return None
    if earlier.fingerprint != fingerprint:
        raise ToolError("key_reused", "That idempotency key was used for another call.")
    return earlier.call


def _check_rate(actor: User) -> None:
    if seconds := rates.seconds_to_wait(actor, AgentCall, "requester"):
        message = f"A user may make {settings.SAYSO_MESSAGES_PER_MINUTE} calls a minute."
        raise ToolError("limit_reached", message, retry_after_seconds=seconds)
