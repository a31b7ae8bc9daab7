from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def currency() -> str:
    return settings.SAYSO_CURRENCY
