"""Testing one condition against a call's arguments and facts."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

from approvals.models import Condition
from assistant.tools.tool import Json, Tool
from project.core.text import scalars

Operator = Condition.Operator

COMPARISONS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    Operator.ABOVE: operator.gt,
    Operator.AT_LEAST: operator.ge,
    Operator.BELOW: operator.lt,
    Operator.AT_MOST: operator.le,
}
LISTS = {Operator.ONE_OF, Operator.NONE_OF, Operator.DOMAIN_IN, Operator.DOMAIN_NOT_IN}
DOMAINS = {Operator.DOMAIN_IN, Operator.DOMAIN_NOT_IN}
NEGATED = {Operator.NOT_EQUALS, Operator.NONE_OF, Operator.DOMAIN_NOT_IN}
ONE_ADDRESS = re.compile(r"[\w.+'-]+@([a-z0-9-]+(?:\.[a-z0-9-]+)+)", re.ASCII)


class CannotEvaluateError(Exception):
    pass


def fields(tool: Tool) -> Json:
    """The JSON Schema of each field that a condition on this tool can name."""
    arguments = tool.parameters.get("properties", {})
    return {f"arguments.{name}": schema for name, schema in arguments.items()} | {
        f"facts.{name}": schema for name, schema in tool.fact_fields.items()
    }


def is_numeric(schema: Json) -> bool:
    return bool(types(options(schema)) & {"number", "integer"})


def options(schema: Json | bool) -> list[Json]:
    """A schema and its alternatives. One from another server may be just `true`."""
    listed = [schema, *schema.get("anyOf", [])] if isinstance(schema, dict) else []
    return [option for option in listed if isinstance(option, dict)]


def types(schemas: list[Json]) -> set[str]:
    return {name for schema in schemas for name in scalars(schema.get("type"))}


def holds(condition: Condition, tool: Tool, values: Json) -> bool:
    """`values` has the call's `arguments` and `facts`."""
    schema = fields(tool).get(condition.field)
    source, _, name = condition.field.partition(".")
    actual = values.get(source, {}).get(name)
    if schema is None or not isinstance(actual, str | int | float):
        raise CannotEvaluateError
    if compare := COMPARISONS.get(condition.operator):
        return compare(number(actual), number(condition.value))

    read = number if is_numeric(schema) else _text
    found = _domain(actual) if condition.operator in DOMAINS else read(actual)
    is_listed = found in [read(value) for value in operands(condition)]
    return is_listed != (condition.operator in NEGATED)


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


def _text(value: Any) -> str:
    return str(value).strip().lower()


def _domain(value: Any) -> str:
    # Anything but one plain address could hide a second recipient.
    if not (match := ONE_ADDRESS.fullmatch(_text(value))):
        raise CannotEvaluateError
    return match[1]
