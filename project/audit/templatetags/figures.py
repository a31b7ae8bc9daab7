"""How the overview writes its numbers."""

from decimal import Decimal

from django import template
from django.template.defaultfilters import floatformat
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from project.audit.pages.charts import percent

register = template.Library()

NOTHING = "\N{EN DASH}"


@register.filter
def share(value: float | None) -> str:
    if value is None:
        return NOTHING
    # Only all is 100%, and only none is 0%.
    rounded = min(max(round(value * 100), value > 0), 99 if value < 1 else 100)
    return f"{rounded:d}%"


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    units = [(86400, _("%(n)s days")), (3600, _("%(n)s h")), (60, _("%(n)s min"))]
    size, text = next((unit for unit in units if seconds >= 2 * unit[0]), (1, _("%(n)s s")))
    return text % {"n": floatformat(seconds / size, -1 if seconds < 10 else 0)}


@register.filter
def amount(value: float | Decimal) -> str:
    """A count or a sum of money, with the decimals that a small one needs."""
    return floatformat(value, "-4g" if value < 0.1 else "-2g")


@register.simple_tag
def meter(value: float | None) -> SafeString:
    """A bar for a share that stands beside it as text."""
    return format_html(
        '<svg class="meter" aria-hidden="true"><rect width="{}" height="100%" rx="3"/></svg>',
        percent(value or 0),
    )
