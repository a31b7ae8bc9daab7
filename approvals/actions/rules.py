"""Adding, changing and deleting rules."""

from collections.abc import Iterable, Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import ApprovalRequest, Condition, Rule
from approvals.rules import validation
from assistant.tools import registry
from assistant.tools.tool import Json
from project.accounts.models import User
from project.audit.record import record
from project.core.database import take_turns
from project.core.errors import ConflictError, ForbiddenError, InvalidError
from project.core.masking import MASK
from project.core.text import canonical, sha256


def may(user: User, verb: str) -> bool:
    """`verb` is add, change or delete."""
    return user.may(f"approvals.{verb}_rule")


@transaction.atomic
def save_rule(rule: Rule, tests: Sequence[Condition], *, actor: User, seen: str = "") -> None:
    """Store the rule with exactly these conditions. Saving it unchanged does nothing.

    `seen` is the `version` that the actor started from.
    """
    _check_permission(actor, "change" if rule.pk else "add")
    take_turns()
    old = _locked(rule) if rule.pk else None
    if old and seen:
        check_version(old, seen)
    _validate(rule, tests)
    before = values(old, old.conditions.all()) if old else None
    after = values(rule, tests)
    if before == after:
        return
    _review_pending({rule.tool, (old or rule).tool})
    rule.last_editor = actor
    rule.save()
    rule.conditions.all().delete()
    for test in tests:
        rule.conditions.create(field=test.field, operator=test.operator, value=test.value)
    _record("rule.changed" if old else "rule.created", rule, actor, old=before, new=after)


@transaction.atomic
def delete_rule(rule: Rule, *, actor: User) -> None:
    """Requests that it routed keep their quorums."""
    _check_permission(actor, "delete")
    take_turns()
    rule = _locked(rule)
    _review_pending({rule.tool})
    _record("rule.deleted", rule, actor, old=values(rule, rule.conditions.all()), new=None)
    rule.delete()


def values(rule: Rule, tests: Iterable[Condition]) -> Json:
    """All that a rule says, as the audit record keeps it."""
    fields = [field.name for field in Rule._meta.fields if field.editable and not field.primary_key]
    held = {name: getattr(rule, name) for name in fields}
    return {
        name: value if isinstance(value, int | None) else str(value) for name, value in held.items()
    } | {"conditions": [[test.field, str(test.operator), test.value] for test in tests]}


def version(stored: Rule) -> str:
    return sha256(canonical(values(stored, stored.conditions.all())))


def check_version(stored: Rule, seen: str) -> None:
    if seen != version(stored):
        message = _("%(name)s changed this rule after you opened it, so nothing was saved.")
        raise ConflictError(message % {"name": stored.last_editor or _("Someone")})


def _check_permission(actor: User, verb: str) -> None:
    if not may(actor, verb):
        raise ForbiddenError(_("You may not change rules."))


def _locked(rule: Rule) -> Rule:
    if not (stored := Rule.objects.select_for_update(no_key=True).filter(pk=rule.pk).first()):
        raise ConflictError(_("Someone has just deleted this rule."))
    return stored


def _validate(rule: Rule, tests: Sequence[Condition]) -> None:
    if problems := validation.problems(rule):
        raise InvalidError(" ".join(problems.values()), fields=problems)
    try:
        rule.full_clean()
        for test in tests:
            validation.clean_condition(rule, test)
            test.clean_fields(exclude=["rule"])
    except ValidationError as error:
        raise InvalidError(" ".join(error.messages)) from None


def _review_pending(tools: set[str]) -> None:
    """Have `deadlines.enforce` route them again.

    Before the rule's row is written: a worker that holds a request may be waiting to refer to it.
    """
    pending = ApprovalRequest.objects.filter(state=ApprovalRequest.State.PENDING)
    affected = pending if "" in tools else pending.filter(call__tool__in=tools)
    affected.update(due_at=timezone.now())


def _is_within(path: str, argument: str) -> bool:
    return f"{path}.".startswith((f"arguments.{argument}.", f"arguments.{argument}["))


def _record(kind: str, rule: Rule, actor: User, *, old: Json | None, new: Json | None) -> None:
    sensitive = []
    for version in filter(None, [old, new]):
        tool = registry.write_tools().get(version["tool"])
        for condition in version["conditions"]:
            if tool and any(_is_within(condition[0], name) for name in tool.sensitive):
                sensitive.append(condition[2])
                condition[2] = MASK
    details: Json = {"rule": rule.name, "rule_id": rule.pk, "old": old, "new": new}
    record(kind, actor=actor, tool=rule.tool, sensitive=sensitive, **details)
