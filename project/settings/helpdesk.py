"""Which parts of the help desk are switched on, and its key for Stripe."""

import re
from contextlib import suppress
from importlib.util import find_spec

from pydantic import TypeAdapter, ValidationError

from project.core.environment import refuse, setting

PARTS = ["tickets", "articles", "orders", "refunds", "email"]


def parts_setting(name: str) -> list[str]:
    """Some of the parts, or true for all and false for none."""
    text = setting(name, str, "true").lower()
    with suppress(ValidationError):
        return PARTS if TypeAdapter(bool).validate_strings(text) else []
    words = text.replace(",", " ").split()
    if not words or set(words) - set(PARTS):
        refuse(name, f"Give true, false, or some of: {', '.join(PARTS)}.")
    if "refunds" in words and "orders" not in words:
        refuse(name, "Refunds are of orders, so list both.")
    return [part for part in PARTS if part in words]


def stripe_key_setting(name: str) -> str:
    key: str = setting(name, str, "")
    if key and not re.fullmatch(r"[sr]k_\w+", key, re.ASCII):
        refuse(name, "Give a secret or restricted key, which starts with sk_ or rk_.")
    if key and not find_spec("stripe"):
        refuse(name, "It needs Stripe's SDK: install Sayso with its `stripe` extra.")
    return key
