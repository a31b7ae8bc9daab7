"""Arguments and facts as text, and the differences between two versions of them."""

import json
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from assistant.models.calls import difference
from assistant.tools.tool import Json, Tool
from project.templatetags.ui import label

# Matching words takes quadratic time. Past this many, the whole middle shows as replaced.
MOST_WORDS_MATCHED = 1500


@dataclass(frozen=True)
class Value:
    name: str
    label: str
    text: str


@dataclass(frozen=True)
class Change:
    label: str
    # Each is a list of (text, whether it differs).
    before: list[tuple[str, bool]]
    after: list[tuple[str, bool]]


def text_of(value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, indent=2, ensure_ascii=False)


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
        _change(label(name), text_of(before.get(name)), text_of(after.get(name)))
        for name in schemas | changed
        if name in changed
    ]


def _change(heading: str, before: str, after: str) -> Change:
    old, new = (re.findall(r"\s+|\S+", text) for text in (before, after))
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    old_middle, new_middle = old[start : len(old) - end], new[start : len(new) - end]
    runs = [("replace", 0, len(old_middle), 0, len(new_middle))]
    if len(old_middle) + len(new_middle) <= MOST_WORDS_MATCHED:
        runs = list(SequenceMatcher(str.isspace, old_middle, new_middle).get_opcodes())

    head, tail = ("".join(old[:start]), False), ("".join(old[len(old) - end :]), False)
    was = [("".join(old_middle[a:b]), tag != "equal") for tag, a, b, _c, _d in runs]
    now = [("".join(new_middle[c:d]), tag != "equal") for tag, _a, _b, c, d in runs]
    return Change(heading, *([p for p in (head, *middle, tail) if p[0]] for middle in (was, now)))


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))
