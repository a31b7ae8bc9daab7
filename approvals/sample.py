"""The rule that `demo` starts with. Nothing is approved automatically."""

from typing import Any

from django.contrib.auth.models import Group

from approvals.models import Condition, Rule
from assistant.tools import registry
from project.accounts import roles

TOOL = "issue_refund"


def add(**kwargs: Any) -> None:
    if not registry.get(TOOL):
        return
    rule = Rule.objects.create(
        name="Refunds above 50 need two supervisors",
        tool=TOOL,
        quorum=2,
        approver_group=Group.objects.get(name=roles.SUPERVISORS),
    )
    # The order's total rather than this amount, so that splitting a refund does not help.
    rule.conditions.create(
        field="facts.refunded_and_pending", operator=Condition.Operator.ABOVE, value="50"
    )
