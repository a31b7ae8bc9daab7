"""Tags rather than context, because error pages are rendered without any."""

from typing import Any

from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def brand() -> dict[str, Any]:
    return {
        "name": settings.SAYSO_NAME,
        "has_logo": bool(settings.SAYSO_LOGO),
        "has_colour": bool(settings.SAYSO_COLOUR),
        "ai_notice": settings.SAYSO_AI_NOTICE,
        "privacy_url": settings.SAYSO_PRIVACY_URL,
    }
