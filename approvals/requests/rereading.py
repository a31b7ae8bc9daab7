"""Reading a waiting request's facts again, so that nobody decides on old ones."""

from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.models import ApprovalRequest, Revision
from approvals.requests import lifecycle, revisions
from assistant.calls import proposals, states
from assistant.models import ToolCall
from assistant.models.calls import WAITING
from assistant.tools import registry
from assistant.tools.tool import Json, Kind, Tool, ToolError, UnfinishedError
from project.accounts.models import User
from project.core.statements import prepared
from project.core.text import canonical
from project.runtime import pools
from project.runtime.celery import send_on_commit

OLD = timedelta(minutes=1)
TASK = "approvals.tasks.reread"


def after_write(ended: ToolCall) -> None:
    """In the background, for the same customer's other requests."""
    for call_id, name in _waiting(ended.requester_id, ended.tenant_id):
        if (tool := registry.get(name)) and tool.has_facts:
            send_on_commit(TASK, call_id, queue=pools.READS)


@prepared
def _waiting(requester_id: Any, tenant_id: Any) -> QuerySet[ToolCall, Any]:
    theirs = ToolCall.objects.filter(Q(requester=requester_id) | Q(tenant=tenant_id))
    return theirs.filter(state__in=WAITING).values_list("pk", "tool")


def on_opening(request: ApprovalRequest) -> None:
    if _may_be_stale(request):
        send_on_commit(TASK, request.call_id, queue=pools.READS)


def before_deciding(request: ApprovalRequest) -> bool:
    """At once, in case the background has not got to it. Says whether there was any need."""
    if is_needed := _may_be_stale(request):
        reread(request.call_id)
    return is_needed


def if_there_is_room(call_id: UUID) -> None:
    """Otherwise it is dropped: the facts are read again before a decision in any case."""
    for person, tool in ToolCall.objects.filter(pk=call_id).values_list("requester", "tool"):
        with pools.pool(pools.READS).share(person, tool) as has_room:
            if has_room:
                reread(call_id)


def reread(call_id: UUID) -> None:
    rows = ApprovalRequest.objects.select_related("call__requester")
    if not (seen := rows.filter(call=call_id).first()) or not seen.call.can_be_cancelled:
        return
    call = seen.call
    # A read that fails changes nothing. Whatever is wrong is met again when it is to run.
    with suppress(ToolError, UnfinishedError):
        tool = proposals.permitted_tool(call.requester, call.tool, call.conversation_id)
        try:
            reading: tuple[Json, Json] | ToolError = proposals.read_again(call, tool)
        except ToolError as error:
            reading = error
        with transaction.atomic(durable=True):
            request = lifecycle.lock(seen)
            if request.revision_id != seen.revision_id or not request.call.can_be_cancelled:
                return
            if lifecycle.is_overdue(request):
                return
            if isinstance(reading, ToolError):
                request.problem = reading.result["error"]["message"]
            else:
                _take(request, tool, *reading)
            request.save()
            lifecycle.announce(request)


def _take(request: ApprovalRequest, tool: Tool, arguments: Json, facts: Json) -> None:
    background = request.background
    revisions.note_reading(request, tool, facts)
    if canonical(arguments) != request.call.arguments_json:
        proposals.change_arguments(request.call, tool, arguments, is_edit=False)
    if not revisions.is_current(request, tool, facts):
        lifecycle.ask_again(request, tool, facts, Revision.Cause.CHANGED)
    elif request.background != background:
        states.record_call(request.call, "request.reread", actor=None, facts=request.background)
        lifecycle.bring_up_to_date(request)


def _may_be_stale(request: ApprovalRequest) -> bool:
    call, read_at = request.call, request.facts_read_at
    if not (call.can_be_cancelled and (tool := registry.get(call.tool))):
        return False
    if request.problem or not request.current.was_made_for(tool):
        return True
    if not tool.has_facts:
        return False
    if read_at is None or read_at < timezone.now() - OLD:
        return True
    colleagues = User.objects.filter(Q(pk=call.requester_id) | Q(tenant=call.tenant_id or 0))
    since = ToolCall.objects.filter(requester__in=colleagues, ended_at__gt=read_at)
    return since.filter(kind=Kind.WRITE, started_at__isnull=False).exists()
