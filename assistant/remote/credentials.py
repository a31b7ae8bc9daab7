"""Taking a server's credentials out of what it answers, should it repeat them."""

import re
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from typing import Any

from project.core.masking import MASK

# In the name of a header, a parameter or a variable.
NAMES = re.compile(r"auth(?!or(?!iz))|cookie|key|pass|secret|signature|token", re.IGNORECASE)
# A shorter value, such as a version, would be found in replies by chance.
SHORTEST = 8
# The most characters that one takes when escaped: four bytes of UTF-8 in a URL.
LONGEST_ESCAPE = 12


def others(named: dict[str, str]) -> dict[str, str]:
    """Those that are no credentials. One may choose the account, or a dry run."""
    return {name: value for name, value in named.items() if not NAMES.search(name)}


def within(value: str) -> set[str]:
    """It, and the parts that are secret alone: a token without its scheme, or a password."""
    scheme, _, token = value.rpartition(" ")
    parts = {value, token}
    if scheme.lower() == "basic":
        with suppress(ValueError):
            parts |= set(b64decode(token).decode().split(":", 1))
    return parts


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        telling = sorted({s for s in secrets if len(s) >= SHORTEST}, key=len, reverse=True)
        self.pattern = re.compile("|".join("".join(map(_spelt, s)) for s in telling) or "(?!)")
        self.longest = len(telling[0]) * LONGEST_ESCAPE if telling else 0

    def __call__(self, value: Any) -> Any:
        """A masked copy of a JSON value."""
        match value:
            case str():
                return self.pattern.sub(MASK, value)
            case dict():
                return {self(key): self(item) for key, item in value.items()}
            case list():
                return [self(item) for item in value]
        return MASK if self.pattern.fullmatch(str(value)) else value

    def beginning(self, text: str) -> str:
        """For text that was cut: less its end, which may be the first half of a secret."""
        return self.pattern.sub(MASK, text)[: -self.longest or None]


def _spelt(character: str) -> str:
    """A pattern for it as it is, or escaped for a URL, JSON or HTML."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    in_a_url = "".join(f"%{byte:02x}" for byte in character.encode(errors="replace"))
    plain = [in_a_url, f"\\u{code:04x}", escape(character), f"\\{character}", character]
    # Each once, or a near match would be tried in every combination.
    forms = map(re.escape, dict.fromkeys([*plain, character.replace(" ", "+")]))
    return f"(?i:&#0*{code};|&#x0*{code:x};|{'|'.join(forms)})"
