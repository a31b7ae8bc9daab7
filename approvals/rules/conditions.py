"""Testing one condition against a call's arguments and facts."""

import operator
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any

from django.utils import timezone

from approvals.models import Condition
from approvals.rules import paths
from approvals.rules.paths import Field, Kind, Over
from assistant.tools.tool import Json, Tool
from project.core.addresses import in_ascii, in_unicode
from project.web.localisation import site_today

Operator = Condition.Operator

COMPARISONS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    Operator.ABOVE: operator.gt,
    Operator.AT_LEAST: operator.ge,
    Operator.BELOW: operator.lt,
    Operator.AT_MOST: operator.le,
}
AGES: dict[str, Callable[[int, Decimal], bool]] = {
    Operator.WITHIN_DAYS: operator.le,
    Operator.OLDER_THAN_DAYS: operator.gt,
}
DATES: dict[str, Callable[[date, date], bool]] = {
    Operator.BEFORE: operator.lt,
    Operator.AFTER: operator.gt,
}
CONTAINING = [Operator.CONTAINS, Operator.NOT_CONTAINS]
DOMAINS = {Operator.DOMAIN_IN, Operator.DOMAIN_NOT_IN}
LISTS = {Operator.ONE_OF, Operator.NONE_OF, *DOMAINS, *CONTAINING}
NEGATED = {Operator.NOT_EQUALS, Operator.NONE_OF, Operator.DOMAIN_NOT_IN, Operator.NOT_CONTAINS}
ONE_ADDRESS = re.compile(r"[\w.+'-]+@([a-z0-9-]+(?:\.[a-z0-9-]+)+)", re.ASCII)


class CannotEvaluateError(Exception):
    pass


def holds(condition: Condition, tool: Tool, values: Json) -> bool:
    """`values` has the call's `arguments` and `facts`, and a `day` if ages count from another."""
    if not (field := paths.find(tool, condition.field)):
        raise CannotEvaluateError
    test = partial(_passes, condition, field, values.get("day") or site_today())
    return _follow(field.steps, values, test)


def is_on_an_amount(condition: Condition, tool: Tool) -> bool:
    """Any number but a count of entries may be money."""
    field = paths.find(tool, condition.field)
    return bool(field and field.kind == Kind.NUMBER and field.steps[-1] != Over.COUNT)


def _follow(steps: Sequence[str | Over], value: Any, test: Callable[[Any], bool]) -> bool:
    if not steps:
        return test(value)
    step, *rest = steps
    if isinstance(step, str):
        return _follow(rest, value.get(step) if isinstance(value, dict) else None, test)
    entries = list(value.values()) if isinstance(value, dict) else value
    # All of nothing is true in logic, which would let an empty call pass for a checked one.
    if not isinstance(entries, list) or (step == Over.ALL and not entries):
        raise CannotEvaluateError
    if step == Over.COUNT:
        return test(len(entries))
    # One entry can settle it, whatever is wrong with the others.
    decisive, is_certain = step == Over.ANY, True
    for entry in entries:
        try:
            if _follow(rest, entry, test) == decisive:
                return decisive
        except CannotEvaluateError:
            is_certain = False
    if not is_certain:
        raise CannotEvaluateError
    return not decisive


def _passes(condition: Condition, field: Field, today: date, actual: Any) -> bool:
    test, wanted = condition.operator, condition.value
    if test in CONTAINING and field.kind == Kind.LIST:
        is_found = _follow([Over.ANY], actual, partial(_is_among, operands(condition), field.entry))
    elif test in CONTAINING:
        texts = {searchable(actual), searchable(in_unicode(actual)), searchable(in_ascii(actual))}
        is_found = any(searchable(part) in text for part in operands(condition) for text in texts)
    elif test in COMPARISONS:
        return COMPARISONS[test](number(actual), number(wanted))
    elif test in DATES:
        return DATES[test](day(actual), day(wanted))
    elif test in AGES:
        # A day still to come is neither recent nor old.
        if (age := (today - day(actual)).days) < 0:
            raise CannotEvaluateError
        return AGES[test](age, number(wanted))
    elif test in DOMAINS:
        is_found = _domain(actual) in [domain_of(f"a@{name}") for name in operands(condition)]
    else:
        is_found = _is_among(operands(condition), field, actual)
    return is_found != (test in NEGATED)


def _is_among(wanted: list[str], field: Field, actual: Any) -> bool:
    read = number if field.kind == Kind.NUMBER else _text
    return read(actual) in [read(value) for value in wanted]


def operands(condition: Condition) -> list[str]:
    if condition.operator not in LISTS:
        return [condition.value]
    values = [value.strip() for value in condition.value.split(",") if value.strip()]
    return [v.removeprefix("@") for v in values] if condition.operator in DOMAINS else values


def number(value: Any) -> Decimal:
    try:
        parsed = Decimal(str(value))
    except InvalidOperation:
        raise CannotEvaluateError from None
    if not parsed.is_finite():
        raise CannotEvaluateError
    return parsed


def day(value: Any) -> date:
    """On the site's calendar. A time with no zone is the site's already."""
    try:
        moment = datetime.fromisoformat(value)
        zone = timezone.get_default_timezone()
        return (moment.astimezone(zone) if moment.tzinfo else moment).date()
    except (TypeError, ValueError, OverflowError):
        raise CannotEvaluateError from None


def searchable(value: Any) -> str:
    """Without the case, spacing and invisible characters that would hide a word from a search."""
    if not isinstance(value, str):
        raise CannotEvaluateError
    letters = unicodedata.normalize("NFKC", value).casefold()
    return " ".join("".join(c for c in letters if unicodedata.category(c) != "Cf").split())


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise CannotEvaluateError
    return in_ascii(str(value).strip().lower())


def domain_of(value: Any) -> str | None:
    """In ASCII. Anything but one plain address has none: it could hide a second recipient."""
    match = ONE_ADDRESS.fullmatch(_text(value))
    return match[1] if match else None


def _domain(value: Any) -> str:
    if not (domain := domain_of(value)):
        raise CannotEvaluateError
    return domain
