"""A request's life. Every function here needs the request's call locked."""

from datetime import timedelta
from typing import Any

from django.db.models import FilteredRelation, QuerySet
from django.utils import timezone

from approvals.models import ApprovalRequest, Revision, Rule, WritePause
from approvals.notifications import enqueue
from approvals.notifications.topics import Topic
from approvals.requests import cautions, quorums, revisions
from approvals.rules import routing
from approvals.rules.routing import Route
from assistant.calls import states, wake
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools import registry
from assistant.tools.tool import Json, Tool, ToolError
from project.accounts.models import User
from project.core import statements
from project.core.statements import prepared

DENIED = ToolError("denied", "A rule of this organisation does not allow this. It was not done.")
REJECTED = ToolError("rejected", "A supervisor rejected this request. It was not done.")
EXPIRED = ToolError("expired", "The request expired before it could be done. It was not done.")
LEAST_AFTER_A_PAUSE = timedelta(hours=1)


def request_of(locked: ToolCall) -> ApprovalRequest:
    if not (rows := _of_call(locked.pk)):
        raise ApprovalRequest.DoesNotExist
    request: ApprovalRequest = rows[0]
    request.call, request.current.request = locked, request
    request.required = [row.one for row in rows if getattr(row, "one", None)]
    return request


@prepared
def _of_call(call_id: Any) -> QuerySet[Any]:
    """The request, once for each `one` of its requirements."""
    rows: QuerySet[Any] = ApprovalRequest.objects.filter(call=call_id)
    rows = rows.alias(one=FilteredRelation("requirements"))
    return rows.select_related("revision", "one").order_by("one__pk")


def lock(request: ApprovalRequest) -> ApprovalRequest:
    return request_of(states.lock(request.call))


def todays_route(request: ApprovalRequest, tool: Tool) -> Route:
    call, shown = request.call, request.current
    facts = request.facts | shown.totals
    return routing.route(tool, call.requester, shown.arguments, facts, call.created_at)


def is_overdue(request: ApprovalRequest) -> bool:
    return request.expires_at <= timezone.now() and not _pause_holding(request)


def make_up_for_the_pause(request: ApprovalRequest) -> None:
    """Its deadline stood still while it was approved and writes were paused. The caller saves."""
    if pause := _pause_holding(request):
        now = timezone.now()
        held_for = now - max(pause.paused_at, request.closed_at or now)
        more = max(held_for, now + LEAST_AFTER_A_PAUSE - request.expires_at)
        request.expires_at += more
        request.extension += more


def _pause_holding(request: ApprovalRequest) -> WritePause | None:
    is_approved = request.state == ApprovalRequest.State.APPROVED
    return (
        WritePause.objects.filter(paused_at__lt=request.expires_at).first() if is_approved else None
    )


def ask_people(request: ApprovalRequest, route: Route) -> None:
    """Put a new request in the queue, or an approved one back in it."""
    make_up_for_the_pause(request)
    quorums.require(request, route)
    request.approved_by_rule = request.requester_rule = ""
    request.confirmed_digest, request.confirmed_at = "", None
    request.remind_at = timezone.now() + quorums.reminder(route)
    is_new = request.call.state == State.PROPOSED
    states.move(request.call, State.AWAITING_APPROVAL, **_asked(request))
    schedule(request)
    enqueue.ask_approvers(request, Topic.NEW if is_new else Topic.RETURNED)


def revise(
    request: ApprovalRequest,
    tool: Tool,
    facts: Json,
    cause: Revision.Cause,
    *,
    author: User | None = None,
) -> Route:
    """A new revision is a new question: it is routed afresh, and no earlier vote counts."""
    revisions.add(request, tool, facts, cause, author=author)
    request.requirements.all().delete()
    request.required = []
    return todays_route(request, tool)


def ask_again(request: ApprovalRequest, tool: Tool, facts: Json, cause: Revision.Cause) -> None:
    """Put a new revision of a waiting or approved write to whoever must decide it."""
    route = revise(request, tool, facts, cause)
    if route.denied_by:
        deny(request, route.denied_by)
    elif request.call.state == State.APPROVED:
        ask_people(request, route)
    else:
        tighten(request, tool, route)
        schedule(request)
        announce(request)


def tighten(request: ApprovalRequest, tool: Tool, route: Route) -> None:
    """Hold a pending request to today's rules."""
    if request.requester_rule:
        is_same_rule = route.requester and route.requester.name == request.requester_rule
        if is_same_rule and cautions.allows_requester(request.current, tool):
            return
        request.requester_rule, request.remind_at = "", timezone.now() + quorums.reminder(route)
    before = request.expires_at, request.edit_needs_another
    if is_rerouted := quorums.require(request, route):
        states.record_call(request.call, "request.rerouted", actor=None, **_asked(request))
        announce(request)
        enqueue.ask_approvers(request, Topic.RETURNED)
    if is_rerouted or (request.expires_at, request.edit_needs_another) != before:
        schedule(request)


def bring_up_to_date(request: ApprovalRequest) -> None:
    """Apply today's rules and the clock to a request, if it is pending. That may end it."""
    if not request.is_pending:
        return
    if tool := registry.get(request.call.tool):
        route = todays_route(request, tool)
        if route.denied_by:
            deny(request, route.denied_by)
            return
        tighten(request, tool, route)
    if is_overdue(request):
        expire(request)


def count_votes(request: ApprovalRequest, *, actor: User | None) -> None:
    """Approve a pending request if its votes meet every quorum."""
    if evidence := quorums.evidence(request):
        states.move(request.call, State.APPROVED, actor=actor, **evidence)


def reject(request: ApprovalRequest, reason: str, *, actor: User) -> None:
    error = ToolError("rejected", f"{REJECTED.message} Reason: {reason}") if reason else REJECTED
    # The message is for the model. Pages read the reason alone.
    result = {"error": error.result["error"] | ({"reason": reason} if reason else {})}
    states.move(request.call, State.REJECTED, actor=actor, result=result)


def deny(request: ApprovalRequest, rule: Rule) -> None:
    request.denied_by_rule = rule.name
    states.refuse(request.call, DENIED, rule=rule.name)


def expire(request: ApprovalRequest) -> None:
    states.move(request.call, State.EXPIRED, result=EXPIRED.result)


def follow(call: ToolCall) -> None:
    """Keep a request's state in step with its call's. Nothing else changes it."""
    if call.state == State.RUNNING or call.has_an_outcome or not hasattr(call, "request"):
        return
    request = call.request
    if (state := _state_after(call, request.state)) != request.state:
        request.state, request.due_at = state, None
        request.closed_at = None if request.is_pending else timezone.now()
        statements.save(request)


def _state_after(call: ToolCall, before: str) -> str:
    if call.state == State.AWAITING_APPROVAL:
        return ApprovalRequest.State.PENDING
    if call.state in ApprovalRequest.State.values:
        return call.state
    if call.result == DENIED.result:
        return ApprovalRequest.State.DENIED
    # It ended for a reason that is no decision. An approval that was given stays on record.
    return ApprovalRequest.State.CANCELLED if before == ApprovalRequest.State.PENDING else before


def schedule(request: ApprovalRequest) -> None:
    """Save a pending request with the next time at which the clock matters to it."""
    escalations = [r.escalate_at for r in request.required if not r.is_escalated]
    request.due_at = min(filter(None, [request.expires_at, request.remind_at, *escalations]))
    statements.save(request)


def announce(request: ApprovalRequest) -> None:
    """Tell open pages of a change that has not moved its call."""
    wake.queue()
    if request.call.conversation:
        wake.pages(request.call.conversation)


def _asked(request: ApprovalRequest) -> Json:
    return request.current.reference | {
        "requirements": [quorums.describe(requirement) for requirement in request.required],
        "expires_at": request.expires_at,
    }
