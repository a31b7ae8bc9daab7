"""A rule in plain words."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.models import Condition, Rule
from approvals.rules import currencies, paths
from approvals.rules.conditions import AGES, CONTAINING, Operator, operands
from assistant.tools import registry
from assistant.tools.tool import Tool
from project.accounts import roles

UNITS = {"days": timedelta(days=1), "hours": timedelta(hours=1), "minutes": timedelta(minutes=1)}


def summary(rule: Rule, tests: Sequence[Condition]) -> str:
    tool = registry.write_tools().get(rule.tool)
    sentences = [f"{_scope(rule, tests, tool)}: {_outcome(rule)}."]
    if tool and currencies.has_currency(tool):
        sentences.append(_("Amounts are in %(currency)s.") % {"currency": rule.currency})
    if rule.needs_fresh_sign_in:
        sentences.append(_("Approvers must sign in afresh."))
    if rule.edit_needs_another:
        sentences.append(_("Someone else must approve an edit."))
    if rule.remind_after:
        sentences.append(_("Remind after %(wait)s.") % {"wait": duration(rule.remind_after)})
    if rule.escalate_after:
        names = {"group": roles.title(rule.escalation_group), "wait": duration(rule.escalate_after)}
        sentences.append(_("Escalate to %(group)s after %(wait)s.") % names)
    if rule.expire_after:
        sentences.append(_("Expire after %(wait)s.") % {"wait": duration(rule.expire_after)})
    return " ".join(sentences)


def in_units(length: timedelta) -> tuple[int, str]:
    """In the largest unit that divides it."""
    unit = next((name for name, size in UNITS.items() if not length % size), "minutes")
    return max(1, length // UNITS[unit]), unit


def _scope(rule: Rule, tests: Sequence[Condition], tool: Tool | None) -> str:
    scope = f"“{tool.title if tool else rule.tool}”" if rule.tool else _("Any action")
    if rule.requester_group:
        names = {"action": scope, "group": roles.title(rule.requester_group)}
        scope = _("%(action)s asked for by someone in %(group)s") % names
    if not tests:
        return scope
    clauses = [_clause(test, tool) for test in tests]
    names = {"action": scope, "conditions": get_text_list(list(clauses), _("and"))}
    return _("%(action)s, when %(conditions)s") % names


def _clause(test: Condition, tool: Tool | None) -> str:
    field = paths.find(tool, test.field) if tool else None
    label = field.label.lower() if field else test.field
    if test.operator not in AGES or not test.value.isdecimal():
        phrases = get_text_list([f"“{phrase}”" for phrase in operands(test)], _("or"))
        value = phrases if test.operator in CONTAINING else test.value
        return f"{label} {test.get_operator_display()} {value}"
    count = int(test.value)
    if test.operator == Operator.WITHIN_DAYS:
        clause = ngettext(
            "%(field)s is within the last %(count)s day",
            "%(field)s is within the last %(count)s days",
            count,
        )
    else:
        clause = ngettext(
            "%(field)s is more than %(count)s day ago",
            "%(field)s is more than %(count)s days ago",
            count,
        )
    return clause % {"field": label, "count": count}


def _outcome(rule: Rule) -> str:
    if rule.outcome == Rule.Outcome.DENY:
        return _("deny")
    if rule.outcome == Rule.Outcome.AUTOMATIC:
        return _("approve automatically, up to %(cap)s a day for each user") % {
            "cap": rule.daily_cap
        }
    if rule.outcome == Rule.Outcome.REQUESTER:
        return _("ask the requester to confirm, up to %(cap)s a day for each user") % {
            "cap": rule.daily_cap
        }
    return ngettext(
        "ask for %(count)s approval from %(group)s",
        "ask for %(count)s approvals from %(group)s",
        rule.quorum,
    ) % {"count": rule.quorum, "group": roles.title(rule.approver_group) or _("any supervisors")}


def duration(length: timedelta) -> str:
    count, unit = in_units(length)
    return {
        "days": ngettext("%(count)s day", "%(count)s days", count),
        "hours": ngettext("%(count)s hour", "%(count)s hours", count),
        "minutes": ngettext("%(count)s minute", "%(count)s minutes", count),
    }[unit] % {"count": count}
