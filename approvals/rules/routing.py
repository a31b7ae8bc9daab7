"""Combining rules: deny wins, every quorum counts, and a rule that asks no staff stands alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any

from django.db.models import Q, QuerySet

from approvals.models import Condition, Rule
from approvals.rules import conditions, currencies
from assistant.tools.tool import Json, Tool
from project.accounts.models import User
from project.core.statements import prepared
from project.web.localisation import site_day


class Match(Enum):
    NO = auto()
    YES = auto()
    UNCERTAIN = auto()


@dataclass(frozen=True)
class Route:
    denied_by: Rule | None = None
    # The rule that may approve it unseen, if the call's values and the daily cap allow.
    automatic: Rule | None = None
    # The rule that may leave it to the requester, if nothing warns and the daily cap allows.
    requester: Rule | None = None
    # Those that ask for people. With none, one supervisor decides.
    asking: Sequence[tuple[Rule, Match]] = field(default_factory=list)
    # A rule that asks no staff matched. If staff are asked after all, they are told which.
    lenient_rule: str = ""


def route(tool: Tool, requester: User, arguments: Json, facts: Json, asked_at: datetime) -> Route:
    """Ages count from the day of asking, so that nobody misses a window by our delay."""
    rules = _rules_for(tool.name)
    tests = _conditions_for(tool.name) if rules else []
    values = {"arguments": arguments, "facts": facts, "day": site_day(asked_at)}
    matches = [
        (rule, match(rule, [t for t in tests if t.rule_id == rule.pk], tool, requester, values))
        for rule in rules
    ]
    return combine(matches, requester)


@prepared
def _rules_for(tool: Any) -> QuerySet[Rule]:
    return Rule.objects.filter(Q(tool="") | Q(tool=tool), is_active=True)


@prepared
def _conditions_for(tool: Any) -> QuerySet[Condition]:
    return Condition.objects.filter(Q(rule__tool="") | Q(rule__tool=tool))


def match(
    rule: Rule, tests: Iterable[Condition], tool: Tool, requester: User, values: Json
) -> Match:
    group_id = rule.requester_group_id
    if group_id and not requester.groups.filter(pk=group_id).exists():
        return Match.NO
    is_foreign = bool(
        currencies.of_call(tool, values["arguments"], values["facts"]) - {rule.currency}
    )
    if is_foreign and rule.outcome in (Rule.Outcome.AUTOMATIC, Rule.Outcome.REQUESTER):
        return Match.NO
    outcome = Match.YES
    for condition in tests:
        try:
            if conditions.holds(condition, tool, values):
                continue
            # No rates are known, so a smaller number may well be more money.
            if not (is_foreign and conditions.is_on_an_amount(condition, tool)):
                return Match.NO
        except conditions.CannotEvaluateError:
            pass
        outcome = Match.UNCERTAIN
    return outcome


def combine(matches: Iterable[tuple[Rule, Match]], requester: User) -> Route:
    matching = [(rule, match) for rule, match in matches if match != Match.NO]
    for rule, match in matching:
        if match == Match.YES and rule.outcome == Rule.Outcome.DENY:
            return Route(denied_by=rule)
    asking = [
        (rule, match)
        for rule, match in matching
        if match == Match.UNCERTAIN or rule.outcome == Rule.Outcome.APPROVALS
    ]
    lenient = matching[0][0].name if matching and not asking else ""
    if not asking and len(matching) == 1 and matching[0][0].last_editor_id != requester.pk:
        [(rule, _match)] = matching
        if rule.outcome == Rule.Outcome.AUTOMATIC:
            return Route(automatic=rule, lenient_rule=lenient)
        if rule.outcome == Rule.Outcome.REQUESTER:
            return Route(requester=rule, lenient_rule=lenient)
    return Route(asking=asking, lenient_rule=lenient)
