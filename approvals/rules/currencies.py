"""Which currencies a call is in. Tools name them in many ways, and to miss one is unsafe."""

import re

from assistant.tools.tool import Json, Tool
from project.core import money
from project.core.paths import dotted, leaves

NAME = re.compile(r"(?<!con)currenc(y|ies)|ccy", re.IGNORECASE)
# That one is far more often the word than the Albanian lek.
CODES = money.DECIMALS.keys() - {"ALL"}


def has_currency(tool: Tool) -> bool:
    schemas = leaves([tool.parameters, tool.fact_fields])
    return any(NAME.search(dotted(path)) for path, _value in schemas)


def of_call(tool: Tool, arguments: Json, facts: Json) -> set[str]:
    """A fact named `currency` speaks for the other facts, and for whatever is left empty."""
    stated = facts.get("currency")
    usual = stated if stated and isinstance(stated, str) else money.site_currency()
    named, elsewhere = set(), set()
    for path, value in leaves([arguments, {"currency": stated} if stated else facts]):
        keys = [step for step in path if isinstance(step, str)]
        if any(map(NAME.search, keys)) and not isinstance(value, bool):
            named.add(str(value or usual).strip().upper())
        elsewhere |= CODES & {*keys, str(value)}
    if not named and has_currency(tool):
        named.add(usual)
    return named | elsewhere
