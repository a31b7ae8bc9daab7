"""The design system's tags and filters. See docs/design-system.md."""

from collections.abc import Collection
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from project.web import display

register = template.Library()
register.filter(display.reveal)
register.filter(display.readable)
register.simple_tag(display.difference)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon icon-{0}" aria-hidden="true"><use href="{1}#{0}"/></svg>',
        name,
        static("sayso/icons.svg"),
    )


@register.simple_tag(takes_context=True)
def current(context: template.Context, *prefixes: str) -> str:
    """Marks a link as current on every page whose path starts with one of the prefixes."""
    is_current = context["request"].path.startswith(prefixes)
    return mark_safe('aria-current="page"') if is_current else ""


@register.filter
def initials(user: object) -> str:
    return "".join(word[0] for word in str(user).split()[:2]).upper()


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
def labelled(values: dict[str, Any], tool: Any = None) -> list[tuple[str, Any]]:
    """Pairs of label and value, in the order in which the tool declares its arguments."""
    declared = tool.parameters.get("properties", {}) if tool else {}
    names = [name for name in {**declared, **values} if name in values]
    return [(display.label(name), values[name]) for name in names]


def _is_flat(values: Collection[Any]) -> bool:
    return bool(values) and not any(isinstance(value, dict | list) for value in values)
