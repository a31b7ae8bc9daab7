"""What the assistant asks of approvals: take this write, and may it run now?"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals import access
from approvals.models import ApprovalRequest, Revision, Rule, WritePause
from approvals.notifications import enqueue
from approvals.requests import cautions, confirming, lifecycle, quorums, rereading, revisions
from approvals.requests.provenance import labels, tracing
from approvals.requests.provenance.origin import Origin
from approvals.rules import routing
from assistant.calls import states
from assistant.calls.gate import Gate, Standing
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools import registry
from assistant.tools.tool import Context, Json, Kind, Tool, ToolError
from project.accounts.models import User
from project.core import statements
from project.core.statements import prepared
from project.web.localisation import site_midnight, site_today


class ApprovalGate(Gate):
    def prepare(self, context: Context, tool: Tool, arguments: Json) -> list[Origin]:
        return tracing.trace(context, tool, arguments)

    def submit(self, call: ToolCall, tool: Tool, facts: Json, prepared: list[Origin]) -> None:
        totals = revisions.totals(call, tool, call.arguments, facts)
        route = routing.route(tool, call.requester, call.arguments, facts | totals, call.created_at)
        if route.denied_by:
            states.refuse(call, lifecycle.DENIED, rule=route.denied_by.name)
            return
        now = timezone.now()
        request = statements.insert(
            ApprovalRequest(call=call, created_at=now, expires_at=now + quorums.deadline(route))
        )
        request.required = []
        revisions.note_reading(request, tool, facts)
        revisions.add(request, tool, facts, Revision.Cause.PROPOSED, traced=prepared)
        if route.automatic and _may_approve_unseen(request, tool, route.automatic):
            request.approved_by_rule = route.automatic.name
            states.move(call, State.AWAITING_APPROVAL, **_by_rule(request))
            states.move(call, State.APPROVED, **_by_rule(request))
        elif route.requester and _may_ask_the_requester(request, tool, route.requester):
            confirming.ask(request, route.requester)
        else:
            lifecycle.ask_people(request, route)

    def clearance(self, call: ToolCall, tool: Tool, facts: Json) -> Json | None:
        # Worked out afresh from the votes and the rules: no stored state is taken on trust.
        request = lifecycle.request_of(call)
        if request.state != ApprovalRequest.State.APPROVED or lifecycle.is_overdue(request):
            return None
        if not revisions.is_current(request, tool, facts):
            return None
        revisions.note_reading(request, tool, facts)
        route = lifecycle.todays_route(request, tool)
        if request.approved_by_rule:
            is_same_rule = route.automatic and route.automatic.name == request.approved_by_rule
            return _by_rule(request) if is_same_rule else None
        if request.requester_rule:
            is_same_rule = route.requester and route.requester.name == request.requester_rule
            is_confirmed = request.confirmed_digest == request.current.digest
            return confirming.evidence(request) if is_same_rule and is_confirmed else None
        if route.denied_by or quorums.lacking(request, route):
            return None
        request.edit_needs_another |= quorums.bars_the_editor(route)
        return quorums.evidence(request)

    def send_back(self, call: ToolCall, tool: Tool, facts: Json) -> None:
        request = lifecycle.request_of(call)
        revisions.note_reading(request, tool, facts)
        if lifecycle.is_overdue(request):
            lifecycle.expire(request)
        elif not revisions.is_current(request, tool, facts):
            lifecycle.ask_again(request, tool, facts, Revision.Cause.CHANGED)
        elif (route := lifecycle.todays_route(request, tool)).denied_by:
            lifecycle.deny(request, route.denied_by)
        else:
            lifecycle.ask_people(request, route)
            # A new rule may ask for no more than the votes already given.
            lifecycle.count_votes(request, actor=None)

    def cannot_run(self, call: ToolCall, tool: Tool, error: ToolError) -> None:
        request = lifecycle.request_of(call)
        # Where no staff were asked, the requester hears why at once.
        if not request.required or lifecycle.is_overdue(request):
            raise error
        request.problem = error.result["error"]["message"]
        states.record_call(call, "request.returned", actor=None, cause=request.problem)
        lifecycle.ask_again(request, tool, request.facts, Revision.Cause.UNFIT)

    def confirm(self, call: ToolCall, digest: str) -> None:
        confirming.confirm(call, digest)

    def standing(self, calls: Sequence[ToolCall]) -> dict[UUID, Standing]:
        writes = {call.pk: call for call in calls if call.kind == Kind.WRITE}
        requests = _of_calls(*writes) if writes else []
        for request in requests:
            request.call = writes[request.call_id]
        return super().standing(calls) | {
            r.call_id: Standing(r.facts, r.current.digest if r.awaits_requester else "")
            for r in requests
        }

    def doubt(self, call: ToolCall) -> None:
        request = lifecycle.request_of(call)
        if tool := registry.get(call.tool):
            request.may_be_a_repeat = True
            lifecycle.ask_again(request, tool, request.facts, Revision.Cause.LATE_RESULT)

    def moved(self, call: ToolCall, actor: User | None) -> None:
        lifecycle.follow(call)
        if call.has_ended:
            enqueue.tell_of_ending(call, actor)
        if call.has_ended and call.started_at:
            rereading.after_write(call)

    def amended(self, call: ToolCall) -> None:
        enqueue.tell_of_amendment(call)

    def result_erased(self, call: ToolCall) -> None:
        labels.forget_quotes(call)

    def is_paused(self) -> bool:
        return bool(statements.by_pk(WritePause)(1))

    def reviewable(self, user: User) -> QuerySet[ToolCall]:
        return ToolCall.objects.filter(Exists(access.routed_to(user).filter(call=OuterRef("pk"))))

    def put_to(self, user: User) -> QuerySet[ToolCall]:
        return ToolCall.objects.filter(Exists(access.put_to(user).filter(call=OuterRef("pk"))))


@prepared
def _of_calls(*call_ids: Any) -> QuerySet[ApprovalRequest]:
    return ApprovalRequest.objects.filter(call__id__in=call_ids).select_related("revision")


def _may_approve_unseen(request: ApprovalRequest, tool: Tool, rule: Rule) -> bool:
    today = Q(created_at__gte=site_midnight(site_today())) & ~Q(approved_by_rule="")
    return cautions.allows_automatic(request.current, tool) and _is_under_cap(request, rule, today)


def _may_ask_the_requester(request: ApprovalRequest, tool: Tool, rule: Rule) -> bool:
    is_allowed = cautions.allows_requester(request.current, tool)
    return is_allowed and _is_under_cap(request, rule, confirming.counted_today())


def _is_under_cap(request: ApprovalRequest, rule: Rule, counted: Q) -> bool:
    call = request.call
    # The lock makes parallel calls count one after another.
    call.requester.lock()
    if (
        ApprovalRequest.objects.filter(counted, call__requester=call.requester).count()
        < rule.daily_cap
    ):
        return True
    states.record_call(
        call, "limit.reached", actor=None, limit=f"The daily cap of the rule {rule.name}."
    )
    return False


def _by_rule(request: ApprovalRequest) -> Json:
    return request.current.reference | {"rule": request.approved_by_rule}
