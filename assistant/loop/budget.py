"""What model requests cost, and the daily budgets for each person and for the whole site.

A request first stores the most that it could cost, and only then looks at everyone else's. So
of two that start together at least one sees the other, and a budget is passed by no more than
one request, however many run at once.
"""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

import genai_prices
from django.conf import settings
from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext_noop
from genai_prices.types import ModelPrice

from assistant.models import Spend
from assistant.profiles import language_models
from assistant.providers import errors, files
from assistant.providers.base import (
    BYTES_PER_TOKEN,
    ModelTurn,
    ProviderError,
    Reply,
    Request,
    ResultsTurn,
    Turn,
    Usage,
)
from assistant.providers.prices import list_price
from project.accounts.models import User
from project.core import statements
from project.core.database import release_connection
from project.core.errors import LimitError
from project.core.statements import Slot, prepared
from project.web.localisation import site_midnight, site_today

# The column, plus the third value that `_total` is given.
PLUS = {unit: F(unit) + Slot(2, Spend._meta.get_field(unit)) for unit in ("usd", "tokens")}


class BudgetHeldError(LimitError):
    """What is left of a budget is held by running requests, which may well not need it."""


def cost(model: str, usage: Usage) -> Decimal | None:
    """In US dollars, or None where the model's price is not known."""
    protocol, _, name = model.partition(":")
    # Some compatible servers leave cached tokens out of the prompt's count.
    prompt = max(usage.input_tokens, usage.cache_read_tokens + usage.cache_write_tokens)
    counts = genai_prices.Usage(**vars(usage) | {"input_tokens": prompt})
    if rates := settings.SAYSO_PRICES.get(model):
        fields: dict[str, Any] = {f"{kind}_mtok": rate for kind, rate in rates.items()}
        return ModelPrice(**fields).calc_price(counts)["total_price"]
    if protocol == "local":
        return Decimal(0)
    return list_price(protocol, name, counts)


class Meter:
    """One model request, within the budgets.

    Making one raises `LimitError` if there is no room. Then read `stream`, and however that
    ends, call `settle` in the transaction that records the request.
    """

    def __init__(self, user: User, model: str, request: Request) -> None:
        self.model = model
        self.provider = language_models.provider(model)
        self.prompt_bytes = _prompt_size(files.readable(request, self.provider))
        self.written_bytes = self.streamed_tokens = 0
        self.is_billed = False
        self.reported = Usage()
        self.hold = _hold(user, *_most(model, self.prompt_bytes, self.provider.max_output_tokens))

    def stream(self, request: Request) -> Generator[str | Reply, None, None]:
        release_connection()
        self.is_billed = True
        has_begun = False
        request = files.readable(request, self.provider)
        try:
            with closing(self.provider.stream(replace(request, on_output=self._count))) as events:
                for event in events:
                    has_begun = True
                    if isinstance(event, Reply):
                        self.reported = event.usage
                        self.written_bytes = _size([replace(event.turn, items="")])
                    else:
                        self.written_bytes += _bytes(event)
                    yield event
        except ProviderError as error:
            # A request that was turned away is free. One that we gave up on is not.
            self.is_billed = has_begun or str(error) == errors.TIMED_OUT
            raise

    def settle(self) -> dict[str, Any]:
        """Charge what it cost in place of what was held. Gives the figures for the record."""
        is_estimate = self.is_billed and self.reported == Usage()
        usage = self._estimate() if is_estimate else self.reported
        usd = cost(self.model, usage)
        if self.hold:
            _charge(self.hold, *_amount(usd, usage))
        counts = {name: n for name, n in vars(usage).items() if n or not name.startswith("cache")}
        return {"usd": usd, "estimated": is_estimate, **counts}

    def _count(self, tokens: int) -> None:
        self.streamed_tokens = tokens

    def _estimate(self) -> Usage:
        # Going by size is cautious, and must not charge for more than the limit let through.
        by_size = min(_tokens(self.written_bytes), self.provider.max_output_tokens)
        return Usage(_tokens(self.prompt_bytes), max(by_size, self.streamed_tokens))


def _most(model: str, prompt_bytes: int, output_tokens: int) -> tuple[str, Decimal | int]:
    # Rounded up, so that the price need seldom be worked out anew.
    rates = str(settings.SAYSO_PRICES.get(model))
    return _worst_case(model, -(-prompt_bytes // 256) * 256, output_tokens, rates, site_today())


@lru_cache(maxsize=4096)
def _worst_case(
    model: str, size: int, output: int, *prices_as_of: object
) -> tuple[str, Decimal | int]:
    # At worst, every byte is a token, and is written to the cache at a higher rate.
    at_most = Usage(size, output)
    cached = replace(at_most, cache_write_tokens=size)
    return max(_amount(cost(model, usage), usage) for usage in (at_most, cached))


def _hold(user: User, unit: str, amount: Decimal | int) -> Spend | None:
    if not amount:
        return None
    now, today = timezone.now(), site_today()
    until = now + timedelta(seconds=settings.SAYSO_TURN_SECONDS)
    hold = statements.insert(Spend(user=user, day=today, held_until=until, **{unit: amount}))
    if not _why_not(hold, unit, held_until=until + timedelta(days=1)):
        return hold
    statements.delete(hold)
    if reason := _why_not(hold, unit, held_until=now):
        midnight = site_midnight(today + timedelta(days=1))
        raise LimitError(reason, retry_after=int((midnight - now).total_seconds()) + 1)
    raise BudgetHeldError(
        gettext_noop("Too much is being asked at once. Try again shortly."), retry_after=1
    )


def _why_not(hold: Spend, unit: str, *, held_until: datetime) -> str:
    """Counts what is spent, and the other holds that end by then."""
    limits: dict[str, tuple[Decimal | int, Decimal | int]] = {
        "usd": (settings.SAYSO_USER_DAILY_USD, settings.SAYSO_SITE_DAILY_USD),
        "tokens": (settings.SAYSO_USER_DAILY_TOKENS, settings.SAYSO_SITE_DAILY_TOKENS),
    }
    own_limit, site_limit = limits[unit]
    own, site = _used.first(hold.pk, hold.user_id, hold.day, held_until, unit=unit) or (0, 0)
    if (own or 0) >= own_limit:
        return gettext_noop("You have reached today's limit. Please try again tomorrow.")
    if site >= site_limit:
        return gettext_noop(
            "The assistant has reached its limit for today. Please try again tomorrow."
        )
    if hold.user.is_visitor:
        theirs = _others(hold.pk, hold.day, held_until).filter(user__is_visitor=True)
        share = site_limit * settings.SAYSO_VISITOR_BUDGET_SHARE
        if theirs.aggregate(used=Sum(unit, default=0))["used"] >= share:
            return gettext_noop("The assistant can answer no more visitors today. Please sign in.")
    return ""


@prepared
def _used(hold_id: Any, user_id: Any, day: Any, until: Any, *, unit: str) -> QuerySet[Spend, Any]:
    others = _others(hold_id, day, until).values("day")
    sums = others.annotate(own=Sum(unit, filter=Q(user=user_id)), site=Sum(unit))
    return sums.values_list("own", "site")


def _others(hold_id: Any, day: Any, until: Any) -> QuerySet[Spend]:
    return Spend.objects.filter(day=day).exclude(pk=hold_id).exclude(held_until__gt=until)


def _charge(hold: Spend, unit: str, amount: Decimal | int) -> None:
    while amount and not _total.update(hold.user_id, hold.day, amount, **{unit: PLUS[unit]}):
        Spend.objects.get_or_create(user_id=hold.user_id, day=hold.day, held_until=None)
    statements.delete(hold)


@prepared
def _total(user_id: Any, day: Any, amount: Any) -> QuerySet[Spend]:
    return Spend.objects.filter(user=user_id, day=day, held_until=None)


def _amount(usd: Decimal | None, usage: Usage) -> tuple[str, Decimal | int]:
    """A model with no known price is held to a number of tokens instead."""
    return ("tokens", usage.input_tokens + usage.output_tokens) if usd is None else ("usd", usd)


def _bytes(*texts: str) -> int:
    return len("".join(texts).encode(errors="replace"))


def _tokens(size: int) -> int:
    return -(-size // BYTES_PER_TOKEN)


def _prompt_size(request: Request) -> int:
    tools = sum(_bytes(tool.description, str(tool.parameters)) for tool in request.tools)
    fixed = _bytes(request.system, str(request.output_schema or ""))
    seen = sum(file.tokens for file in files.held_by(request)) * BYTES_PER_TOKEN
    return fixed + tools + seen + _size(request.turns)


def _size(turns: Sequence[Turn]) -> int:
    texts: list[str] = []
    for turn in turns:
        if isinstance(turn, ResultsTurn):
            texts += [result.content for result in turn.results]
        elif isinstance(turn, ModelTurn):
            # Its items go back in its place, and hold its reasoning too.
            texts += [turn.items] if turn.items else [turn.text, *(c.arguments for c in turn.calls)]
        else:
            texts.append(turn.text)
    return _bytes(*texts)
