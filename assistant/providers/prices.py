"""A model's list price, which depends on who serves it."""

import os
import re
from contextlib import suppress
from decimal import Decimal

import genai_prices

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
