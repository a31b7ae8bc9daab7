"""A model's list price and context window, which depend on who serves it."""

import os
import re
from contextlib import suppress
from decimal import Decimal

import genai_prices
from genai_prices.data_snapshot import get_snapshot

ADDRESSES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "openai-chat": "OPENAI_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
}
# Nobody can run these for themselves, so a server that has them is a gateway to their maker.
CLOSED = re.compile(r"claude|gemini|grok|(ft:)?((chat)?gpt-(?!oss)|o\d)", re.IGNORECASE)


def list_price(protocol: str, name: str, usage: genai_prices.Usage) -> Decimal | None:
    address = os.environ.get(ADDRESSES.get(protocol, ""), "").strip()
    with suppress(LookupError):
        if address:
            return genai_prices.calc_price(usage, name, provider_api_url=address).total_price
    with suppress(LookupError):
        if not address or CLOSED.match(name):
            return genai_prices.calc_price(usage, name).total_price
    return None


def listed_window(name: str, address: str, usual: int) -> int:
    with suppress(LookupError):
        if window := address and _window(name, address):
            return window
    with suppress(LookupError):
        makers = _window(name, None) or usual
        # Another server may run an open model with a smaller window, but never a larger.
        return makers if not address or CLOSED.match(name) else min(makers, usual)
    return usual


def _window(name: str, address: str | None) -> int | None:
    return get_snapshot().find_provider_model(name, None, None, address)[1].context_window
