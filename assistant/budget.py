"""What model requests cost, and the daily limit on it."""

from decimal import Decimal

import genai_prices
from django.conf import settings
from django.db.models import F
from django.utils import timezone

from assistant.models import Spend
from assistant.providers.base import Usage
from project.accounts.models import User


def is_spent(user: User) -> bool:
    today = Spend.objects.filter(user=user, day=timezone.localdate())
    return today.filter(usd__gte=settings.SAYSO_USER_DAILY_USD).exists()


def cost(model: str, usage: Usage) -> Decimal | None:
    """In US dollars, or None where the model's price is not known."""
    protocol, _, name = model.partition(":")
    if protocol == "local":
        return Decimal(0)
    try:
        return genai_prices.calc_price(genai_prices.Usage(**vars(usage)), name).total_price
    except LookupError:
        return None


def charge(user: User, usd: Decimal) -> None:
    spend, _ = Spend.objects.get_or_create(user=user, day=timezone.localdate())
    Spend.objects.filter(pk=spend.pk).update(usd=F("usd") + usd)
