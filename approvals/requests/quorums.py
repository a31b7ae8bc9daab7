"""Who must approve a request, and whether they have."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals import access
from approvals.models import ApprovalRequest, Requirement, Rule
from approvals.rules.routing import Match, Route
from assistant.tools.tool import Json
from project.core import statements


def afresh(request: ApprovalRequest, route: Route) -> list[Requirement]:
    """What a new revision on this route would need, as unsaved rows."""
    asked = [_requirement(request, rule, match) for rule, match in route.asking]
    return asked or [Requirement(request=request, lenient_rule=route.lenient_rule)]


def lacking(request: ApprovalRequest, route: Route) -> list[Requirement]:
    """What today's rules ask beyond the request's requirements, as unsaved rows."""
    if not request.required:
        return afresh(request, route)
    asked = [_requirement(request, rule, match) for rule, match in route.asking]
    return [new for new in asked if not any(_covers(old, new) for old in request.required)]


def require(request: ApprovalRequest, route: Route) -> bool:
    """Add what is lacking, and bring the deadline forward to match. Nothing is loosened."""
    if added := lacking(request, route):
        statements.insert_all(added)
    request.required += added
    if any(requirement.needs_fresh_sign_in for requirement in added):
        # Their givers are asked again. The audit record keeps what they said.
        request.current.votes.filter(had_fresh_sign_in=False).delete()
    request.edit_needs_another |= bars_the_editor(route)
    latest = request.created_at + deadline(route) + request.extension
    request.expires_at = min(request.expires_at, latest)
    return bool(added)


def bars_the_editor(route: Route) -> bool:
    return any(rule.edit_needs_another for rule, _ in route.asking)


def deadline(route: Route) -> timedelta:
    default = timedelta(seconds=settings.SAYSO_REQUEST_SECONDS)
    return min((rule.expire_after or default for rule, _ in route.asking), default=default)


def reminder(route: Route) -> timedelta:
    default = timedelta(seconds=settings.SAYSO_REMINDER_SECONDS)
    return min((rule.remind_after or default for rule, _ in route.asking), default=default)


def evidence(request: ApprovalRequest) -> Json | None:
    """Who met each quorum, or None while one is unmet."""
    met = [
        (requirement, access.approvers(request, requirement)) for requirement in request.required
    ]
    if not met or any(len(people) < requirement.quorum for requirement, people in met):
        return None
    return request.current.reference | {
        "requirements": [
            describe(requirement) | {"approvers": [person.pk for person in people]}
            for requirement, people in met
        ],
    }


def describe(requirement: Requirement) -> Json:
    return {
        "rule": requirement.rule_name,
        "quorum": requirement.quorum,
        "group": requirement.group.name if requirement.group else None,
        "uncertain": requirement.is_uncertain,
        "fresh_sign_in": requirement.needs_fresh_sign_in,
    } | ({"escalated_to": str(requirement.escalation_group)} if requirement.is_escalated else {})


def _requirement(request: ApprovalRequest, rule: Rule, match: Match) -> Requirement:
    requirement = Requirement(
        request=request, rule=rule, rule_name=rule.name, is_uncertain=match == Match.UNCERTAIN
    )
    if rule.outcome == Rule.Outcome.APPROVALS:
        requirement.quorum, requirement.group_id = rule.quorum, rule.approver_group_id
        requirement.needs_fresh_sign_in = rule.needs_fresh_sign_in
        if rule.escalate_after and rule.escalation_group_id:
            requirement.escalation_group_id = rule.escalation_group_id
            requirement.escalate_at = request.created_at + rule.escalate_after
            # A new revision does not start the wait again.
            requirement.is_escalated = requirement.escalate_at <= timezone.now()
    return requirement


def _covers(old: Requirement, new: Requirement) -> bool:
    return (
        (old.rule_id, old.group_id) == (new.rule_id, new.group_id)
        and old.quorum >= new.quorum
        and old.needs_fresh_sign_in >= new.needs_fresh_sign_in
    )
