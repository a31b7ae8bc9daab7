"""What a rule must satisfy to be saved, so that a slip never makes one that cannot match."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals import access
from approvals.models import Condition, Requirement, Rule
from approvals.rules import conditions, paths
from approvals.rules.conditions import AGES, COMPARISONS, CONTAINING, DATES, DOMAINS, Operator
from approvals.rules.paths import Field, Kind
from assistant.tools import registry
from project.accounts.models import supervisor_groups

NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
WHOLE = re.compile(r"\d{1,5}", re.ASCII)
TRUTHS = {"true": "true", "yes": "true", "false": "false", "no": "false"}
EQUALITY = [Operator.EQUALS, Operator.NOT_EQUALS]
MEMBERSHIP = [Operator.ONE_OF, Operator.NONE_OF]
OPERATORS: dict[Kind | None, list[str]] = {
    Kind.NUMBER: [*COMPARISONS, *EQUALITY, *MEMBERSHIP],
    Kind.TRUTH: [*EQUALITY],
    Kind.CHOICE: [*EQUALITY, *MEMBERSHIP],
    Kind.TEXT: [*EQUALITY, *MEMBERSHIP, *sorted(DOMAINS), *CONTAINING],
    Kind.DATE: [*AGES, *DATES, *EQUALITY, *MEMBERSHIP],
    Kind.MOMENT: [*AGES, *DATES],
    Kind.LIST: [*CONTAINING],
}


def clean_condition(rule: Rule, condition: Condition) -> None:
    """Put the value in its usual spelling, or raise `ValidationError` by field."""
    if not rule.tool:
        raise ValidationError({"field": _("Choose a tool first: each has its own fields.")})
    if not (tool := registry.write_tools().get(rule.tool)):
        # Only an inactive rule may name a tool that has gone.
        return
    if not (field := paths.find(tool, condition.field)) or not field.kind:
        raise ValidationError({"field": _("This tool has no such field.")})
    if condition.operator not in OPERATORS[field.kind]:
        tests = ", ".join(f"“{Operator(name).label}”" for name in OPERATORS[field.kind])
        message = _("This field takes the tests %(tests)s.") % {"tests": tests}
        raise ValidationError({"operator": message})
    if field.kind == Kind.LIST:
        field = field.entry
    if field.kind == Kind.NUMBER and re.search(r"\d,\d", condition.value):
        message = _("Write numbers as 1250.50. In a list, put a space after each comma.")
        raise ValidationError({"value": message})
    values = [_clean(v.strip(), field, condition.operator) for v in conditions.operands(condition)]
    if not values or not all(values):
        raise ValidationError({"value": _("Give a value.")})
    condition.value = ", ".join(dict.fromkeys(values))


def _clean(value: str, field: Field, operator: str) -> str:
    if operator in DOMAINS:
        cleaned = value.lower() if conditions.domain_of(f"a@{value}") else None
        problem = _("“%(value)s” is not a domain. Write each in full, as in example.com.")
    elif operator in AGES:
        cleaned = str(int(value)) if WHOLE.fullmatch(value) else None
        problem = _("“%(value)s” is not a number of days. Write it as 30, with no unit.")
    elif field.kind in (Kind.DATE, Kind.MOMENT):
        cleaned = _date(value)
        problem = _("“%(value)s” is not a date. Write the year, month and day, as in 2030-12-31.")
    elif field.steps[-1] == paths.Over.COUNT:
        cleaned = str(int(value)) if WHOLE.fullmatch(value) else None
        problem = _("“%(value)s” is not a number of entries. Write it as 3.")
    elif field.kind == Kind.NUMBER:
        cleaned = value if NUMBER.fullmatch(value) else None
        problem = _("“%(value)s” is not a number. Write it as 1250.50, with no unit.")
    elif field.choices:
        spellings = TRUTHS if field.kind == Kind.TRUTH else {c.lower(): c for c in field.choices}
        cleaned = spellings.get(value.lower())
        problem = _("“%(value)s” is not among this field's values: %(choices)s.")
    else:
        # Every text contains one that is all invisible.
        return value if operator not in CONTAINING or conditions.searchable(value) else ""
    if cleaned is None:
        names = {"value": value, "choices": ", ".join(field.choices)}
        raise ValidationError({"value": problem % names})
    return cleaned


def _date(value: str) -> str | None:
    try:
        return date.fromisoformat(value).isoformat()
    except ValueError:
        return None


def problems(rule: Rule) -> dict[str, str]:
    """What is wrong with the rule's own fields, by name."""
    found = _timing_problems(rule)
    if rule.tool and rule.is_active and rule.tool not in registry.write_tools():
        found["tool"] = _("No such tool is installed. Choose another, or make the rule inactive.")
    if rule.edit_needs_another and rule.outcome != Rule.Outcome.APPROVALS:
        found["edit_needs_another"] = _("Only a rule that asks people can demand this.")
    for name in ["approver_group", "escalation_group"]:
        group = getattr(rule, name)
        if group and not supervisor_groups().filter(pk=group.pk).exists():
            found[name] = _("This group lacks the permission to approve requests.")
    if rule.escalate_after and not rule.escalation_group:
        found["escalation_group"] = _("Say which group it escalates to.")
    elif rule.escalation_group and not rule.escalate_after:
        found["escalate_after"] = _("Say when it escalates.")
    elif rule.escalation_group and rule.approver_group in (None, rule.escalation_group):
        found["escalation_group"] = _("This group can already decide, so escalating adds nobody.")
    return found


def _timing_problems(rule: Rule) -> dict[str, str]:
    deadline = rule.expire_after or timedelta(seconds=settings.SAYSO_REQUEST_SECONDS)
    found = {}
    if rule.remind_after and rule.escalate_after and rule.remind_after >= rule.escalate_after:
        found["remind_after"] = _("The reminder must come before the escalation.")
    for name in ["remind_after", "escalate_after"]:
        if (wait := getattr(rule, name)) and wait >= deadline:
            found[name] = _("The request would have expired by then.")
    return found


def warning(rule: Rule, tests: Sequence[Condition]) -> str:
    """Why a rule that was sound when saved, or is allowed, may not do what its author meant."""
    if tool := registry.write_tools().get(rule.tool):
        if not all(paths.find(tool, test.field) for test in tests):
            return _("A condition names a field that the tool no longer has, so a person decides.")
    elif rule.tool:
        return _("This tool is not installed, so the rule matches nothing.")
    if rule.outcome != Rule.Outcome.APPROVALS:
        return ""
    count = access.voters(Requirement(group=rule.approver_group)).count()
    if count >= rule.quorum:
        return ""
    return ngettext(
        "Too few approvers: it needs %(quorum)s, and %(count)s person could approve.",
        "Too few approvers: it needs %(quorum)s, and %(count)s people could approve.",
        count,
    ) % {"quorum": rule.quorum, "count": count}
