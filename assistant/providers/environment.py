"""A hosted model's settings. A wrong one gives one line that names it."""

import os
from urllib.parse import urlsplit

from assistant.providers import files
from assistant.providers.base import ProviderSetupError


def read_key(*variables: str, required: bool = True) -> str:
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise ProviderSetupError(f"{variable} holds a character that no key has.")
            return key
    if required:
        raise ProviderSetupError(f"Set {' or '.join(variables)} to use this model.")
    return ""


def read_url(variable: str, default: str) -> str:
    url = os.environ.get(variable, "").strip() or default
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ProviderSetupError(f"{variable} must be an address such as {default}.")
    return url


def stated_window() -> int | None:
    if setting := os.environ.get("SAYSO_CONTEXT_WINDOW", "").strip():
        if not setting.isdecimal() or int(setting) < 2048:
            raise ProviderSetupError("SAYSO_CONTEXT_WINDOW must be a whole number, 2048 or more.")
        return int(setting)
    return None


def stated_lacks() -> set[str]:
    lacks = set(os.environ.get("SAYSO_MODEL_LACKS", "").lower().replace(",", " ").split())
    if not lacks <= {*files.KINDS, "reasoning"}:
        raise ProviderSetupError("SAYSO_MODEL_LACKS may list only images, pdfs and reasoning.")
    return lacks
