"""Arguments and facts as text, and the differences between two versions of them."""

from dataclasses import dataclass
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from assistant.tools.tool import Json, Tool
from project.core.text import difference
from project.web.display import label, readable


@dataclass(frozen=True)
class Value:
    name: str
    label: str
    text: str


@dataclass(frozen=True)
class Change:
    label: str
    before: Any
    after: Any


def text_of(value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return "" if value is None else readable(value)


def argument_schemas(tool: Tool | None) -> Json:
    return dict(tool.parameters.get("properties", {})) if tool else {}


def listed(given: Json, schemas: Json) -> list[Value]:
    """Every value, in the schema's order."""
    names = [name for name in schemas | given if name in given]
    return [Value(name, label(name), text_of(given[name])) for name in names]


def summary(arguments: Json, tool: Tool | None) -> str:
    """One line, by which to recognise a request. It is never enough to decide on."""
    texts = [value.text[:200] for value in listed(arguments, argument_schemas(tool))[:6]]
    parts = [Truncator(" ".join(text.split())).chars(70) for text in texts]
    return " · ".join(filter(None, parts))


def changes(before: Json, after: Json, schemas: Json) -> list[Change]:
    changed = difference(before, after)
    return [
        Change(label(name), before.get(name), after.get(name))
        for name in schemas | changed
        if name in changed
    ]
