"""What the assistant asks of approvals: take this write, and may it run now?"""

from django.db.models import QuerySet
from django.utils import timezone

from approvals import access
from approvals.models import ApprovalRequest, Revision, Rule, WritePause
from approvals.notifications import news
from approvals.requests import lifecycle, provenance, quorums, revisions
from approvals.rules import routing
from assistant.calls import states
from assistant.calls.gate import Gate
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools import registry
from assistant.tools.tool import Json, Tool
from project.accounts.models import User
from project.web.localisation import site_midnight, site_today


class ApprovalGate(Gate):
    def submit(self, call: ToolCall, tool: Tool, facts: Json) -> None:
        totals = revisions.totals(call, tool, call.arguments, facts)
        route = routing.route(tool, call.requester, call.arguments, facts | totals)
        if route.denied_by:
            states.refuse(call, lifecycle.DENIED, rule=route.denied_by.name)
            return
        now = timezone.now()
        request = ApprovalRequest.objects.create(
            call=call, created_at=now, expires_at=now + quorums.deadline(route)
        )
        request.required = []
        revisions.add(request, tool, facts, Revision.Cause.PROPOSED)
        if route.automatic and _may_approve_unseen(route.automatic, call, tool):
            request.approved_by_rule = route.automatic.name
            states.move(call, State.AWAITING_APPROVAL, **_by_rule(request))
            states.move(call, State.APPROVED, **_by_rule(request))
        else:
            lifecycle.ask_people(request, route)

    def clearance(self, call: ToolCall, tool: Tool, facts: Json) -> Json | None:
        # Worked out afresh from the votes and the rules: no stored state is taken on trust.
        request = lifecycle.request_of(call)
        if request.state != ApprovalRequest.State.APPROVED or lifecycle.is_overdue(request):
            return None
        if not revisions.is_current(request, tool, facts):
            return None
        route = lifecycle.todays_route(request, tool)
        if request.approved_by_rule:
            is_same_rule = route.automatic and route.automatic.name == request.approved_by_rule
            return _by_rule(request) if is_same_rule else None
        if route.denied_by or quorums.lacking(request, route):
            return None
        return quorums.evidence(request)

    def send_back(self, call: ToolCall, tool: Tool, facts: Json) -> None:
        request = lifecycle.request_of(call)
        if lifecycle.is_overdue(request):
            lifecycle.expire(request)
            return
        if not revisions.is_current(request, tool, facts):
            lifecycle.ask_again(request, tool, facts, Revision.Cause.CHANGED)
        elif (route := lifecycle.todays_route(request, tool)).denied_by:
            lifecycle.deny(request, route.denied_by)
        else:
            lifecycle.ask_people(request, route)
            # A new rule may ask for no more than the votes already given.
            lifecycle.count_votes(request, actor=None)

    def doubt(self, call: ToolCall) -> None:
        request = lifecycle.request_of(call)
        if tool := registry.get(call.tool):
            lifecycle.ask_again(request, tool, request.current.facts, Revision.Cause.LATE_RESULT)

    def moved(self, call: ToolCall, actor: User | None) -> None:
        lifecycle.follow(call)
        if call.has_ended:
            news.tell_of_ending(call, actor)

    def is_paused(self) -> bool:
        return WritePause.objects.exists()

    def reviewable(self, user: User) -> QuerySet[ToolCall]:
        return ToolCall.objects.filter(request__in=access.routed_to(user))

    def put_to(self, user: User) -> QuerySet[ToolCall]:
        return self.reviewable(user).filter(request__approved_by_rule="")


def _may_approve_unseen(rule: Rule, call: ToolCall, tool: Tool) -> bool:
    if not provenance.is_users_own(call, tool):
        return False
    # The lock makes parallel calls count one after another.
    call.requester.lock()
    midnight = site_midnight(site_today())
    today = ApprovalRequest.objects.filter(call__requester=call.requester, created_at__gte=midnight)
    if today.exclude(approved_by_rule="").count() < rule.daily_cap:
        return True
    limit = f"The daily cap on automatic approval by the rule {rule.name}."
    states.record_call(call, "limit.reached", actor=None, limit=limit)
    return False


def _by_rule(request: ApprovalRequest) -> Json:
    shown = request.current
    return {"revision": shown.number, "digest": shown.digest, "rule": request.approved_by_rule}
