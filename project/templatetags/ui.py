"""The design system's tags and filters. See docs/design-system.md."""

import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from assistant.models.calls import State
from assistant.tools import registry
from assistant.tools.tool import Json, Tool
from project.accounts import roles
from project.accounts.models import User
from project.localisation import wording

register = template.Library()
register.filter("group_title", roles.title)

STATE_ICONS: dict[str, str] = {
    State.PROPOSED: "clock",
    State.REFUSED: "ban",
    State.AWAITING_APPROVAL: "clock",
    State.APPROVED: "check",
    State.REJECTED: "x-circle",
    State.EXPIRED: "clock",
    State.CANCELLED: "ban",
    State.RUNNING: "spinner",
    State.SUCCEEDED: "check-circle",
    State.FAILED: "alert",
    State.UNKNOWN: "question",
}

NOT_PLAIN_ASCII = re.compile(r"\r(?!\n)|[^\t\n\r -~]")
# Controls, format characters, surrogates, private use, and line and paragraph separators.
INVISIBLE_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Joiners, fillers, blanks and variation selectors that Unicode files under other categories.
DRAWS_NOTHING = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200a\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# Comparing takes quadratic time, so longer texts are shown whole, one after the other.
MAX_COMPARED_WORDS = 600


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon icon-{0}" aria-hidden="true"><use href="{1}#{0}"/></svg>',
        name,
        static("sayso/icons.svg"),
    )


@register.simple_tag
def state_badge(state: str, held: bool = False) -> SafeString:
    if held:
        state, symbol, label = "held", "pause", _("On hold")
    else:
        symbol, label = STATE_ICONS[state], str(State(state).label)
    return format_html('<span class="badge state-{}">{}{}</span>', state, icon(symbol), label)


@register.simple_tag(takes_context=True)
def current(context: template.Context, *prefixes: str) -> str:
    """Marks a link as current on every page whose path starts with one of the prefixes."""
    is_current = context["request"].path.startswith(prefixes)
    return mark_safe('aria-current="page"') if is_current else ""


@register.filter
def initials(user: User) -> str:
    return "".join(word[0] for word in str(user).split()[:2]).upper()


@register.filter
def reveal(value: object) -> SafeString:
    """Escape text, and show each invisible or direction-changing character as its code."""
    return mark_safe(NOT_PLAIN_ASCII.sub(_revealed, escape(str(value))))  # noqa: S308 (escaped)


@register.filter
def readable(value: Any) -> str:
    """A JSON value as text: a string as it is, anything else as indented JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


@register.simple_tag
def difference(before: Any, after: Any) -> SafeString:
    """Two JSON values as one text, with the words that changed in <del> and <ins>."""
    old, new = (re.findall(r"\S+ *|\s+", "" if v is None else readable(v)) for v in (before, after))
    steps: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= MAX_COMPARED_WORDS:
        steps = SequenceMatcher(None, old, new).get_opcodes()
    html = SafeString()
    for step, old_start, old_end, new_start, new_end in steps:
        removed, added = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        if step == "equal":
            html += reveal(added)
            continue
        for tag, text in [("del", removed), ("ins", added)]:
            if text:
                html += format_html("<{0}>{1}</{0}>", tag, reveal(text))
    return html


@register.filter
def is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and _is_flat(value)


@register.filter
def is_records(value: Any) -> bool:
    """Whether a JSON value is a list of objects with nothing nested inside them."""
    if not (value and isinstance(value, list)):
        return False
    return all(isinstance(item, dict) and _is_flat(item.values()) for item in value)


@register.filter
def as_tool(tool: Tool | str) -> Tool | None:
    """The tool of this name, if it is still installed."""
    return tool if isinstance(tool, Tool) else registry.get(tool)


@register.filter
def tool_title(name: str) -> str:
    tool = as_tool(name)
    return str(tool.title) if tool else name


@register.filter
def labelled(values: Json, tool: Tool | None = None) -> list[tuple[str, Any]]:
    """Pairs of label and value, in the order in which the tool declares its arguments."""
    declared = tool.parameters.get("properties", {}) if tool else {}
    names = [name for name in {**declared, **values} if name in values]
    return [(label(name), values[name]) for name in names]


def label(name: str) -> str:
    words = re.sub(r"\b(id|url)\b", lambda match: match[0].upper(), name.replace("_", " "))
    return wording("field", name, str(capfirst(words)))


def _is_flat(values: Collection[Any]) -> bool:
    return bool(values) and not any(isinstance(value, dict | list) for value in values)


def _revealed(match: re.Match[str]) -> str:
    character, before = match[0], match.string[match.start() - 1 : match.start()]
    # This selector after a symbol only asks for its emoji form.
    if character == "\ufe0f" and before and unicodedata.category(before) == "So":
        return character
    if unicodedata.category(character) in INVISIBLE_CATEGORIES or DRAWS_NOTHING.match(character):
        name = unicodedata.name(character, "")
        return f'<span class="revealed" title="{name}">U+{ord(character):04X}</span>'
    return character
