"""The design system's tags and filters. See docs/design-system.md."""

from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from project.core import addresses
from project.web import display, tables

register = template.Library()
register.filter(display.reveal)
register.filter("in_both_spellings", addresses.in_both)
register.filter(display.readable)
register.filter(display.localised)
register.filter(tables.is_nested)
register.filter(tables.table)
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
def adds_to(tenant: Any, user: Any) -> bool:
    """Whether to name the tenant too. One person's has that person's name or address."""
    return bool(tenant) and tenant.name not in (str(user), user.email)


@register.filter
def changed(difference: dict[str, Any]) -> list[tuple[str, str, str]]:
    """`display.changes`, from the `from` and `to` of each name."""
    before, after = ({k: v[side] for k, v in difference.items()} for side in ("from", "to"))
    return display.changes(before, after)


@register.filter
def labelled(values: dict[str, Any], tool: Any = None) -> list[tuple[str, Any]]:
    """Pairs of label and value, in the order in which the tool declares its arguments."""
    ordered = tables.in_declared_order(values, tool.parameters) if tool else values
    return [(display.label(name), value) for name, value in ordered.items()]
