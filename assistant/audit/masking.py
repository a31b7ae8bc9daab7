"""Keeping secrets out of the record, the logs and notifications."""

import os
import re
from collections.abc import Collection
from functools import cache
from typing import Any

MASK = "[masked]"

_NAMES = (
    r"password|passwd|passphrase|secret|authorization"
    r"|(?:api|access|secret|private)[_-]?key|(?:api|access|auth|refresh|session)[_-]?token"
)
SECRET_FIELD = re.compile(rf"(?:{_NAMES}|^token)$", re.IGNORECASE)

_WORDS = "pass secret authorization key token"

# For each pattern, words of which a text must have one: looking for those is far quicker.
# A pattern's group, if it has one, is the text before the secret, which is kept.
_SHAPES = {
    # Only lines that look like a key's, so that this heading cannot hide the text after it.
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:\s|\\[rn])*+[a-zA-Z0-9+/=]{16,}+)++"
    r"(?:[\w\s+/=\\]{0,24}-----END [A-Z ]{0,20}PRIVATE KEY-----)?": "-----",
    r"(://[^\s:/@]*:)[^\s/?#]+(?=@)": "://",
    r"((?i:authorization)[\"']?: ?[\"']?(?i:basic|bearer|token) )[^\s\"']+": "authorization",
    # Only with a digit or of some length, since "bearer" is also a word.
    r"((?i:\bbearer) )(?:(?=[a-zA-Z._~+/-]*\d)[\w.~+/-]{8,}|[\w.~+/-]{20,})=*": "bearer",
    r"([?&](?i:key|token|sig|signature)=)[^\s&#\"']+": "=",
    rf"((?i:{_NAMES})[\"']? ?[=:] ?)(?:\"[^\"\n]+\"|'[^'\n]+')": _WORDS,
    rf"((?i:{_NAMES})=|(?i:password|passphrase|api[_ -]?key): ?)[^\s&\"']+": _WORDS,
    r"(?<![\w-])(?:sk-|xox[abprs]-|AIza)[\w-]{16,}|\bAKIA[A-Z0-9]{16}": "sk- xox aiza akia",
    r"(?<![\w-])(?:[sr]k_live|[sr]k_test|whsec|github_pat)_[\w-]{16,}": "_",
    r"(?<![\w-])(?:sayso_[\w-]{43}|(?:hf|gh[opsu])_[a-zA-Z0-9]{30,})": "_",
    r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}": "eyj",
}
SHAPES = [(word, re.compile(shape)) for shape, words in _SHAPES.items() for word in words.split()]


def mask(value: Any, sensitive: Collection[str] = ()) -> Any:
    """A copy of a JSON value with secrets, and the `sensitive` texts, masked at any depth."""
    if isinstance(value, str):
        return mask_text(value, sensitive)
    if isinstance(value, dict):
        return {
            str(key): MASK if _is_secret_field(str(key), item) else mask(item, sensitive)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [mask(item, sensitive) for item in value]
    return MASK if sensitive and str(value) in sensitive else value


def mask_text(text: str, sensitive: Collection[str] = ()) -> str:
    for known in sorted([*sensitive, *_own_secrets()], key=len, reverse=True):
        text = text.replace(known, MASK)
    lowered = text.lower()
    for shape in dict.fromkeys(shape for word, shape in SHAPES if word in lowered):
        text = shape.sub(lambda found: "".join(found.groups("")) + MASK, text)
    return text


def _is_secret_field(name: str, value: Any) -> bool:
    return isinstance(value, str) and value != "" and SECRET_FIELD.search(name) is not None


@cache
def _own_secrets() -> list[str]:
    """The keys that this process was given, which an error may repeat, whatever their shape."""
    return [
        value
        for name, value in os.environ.items()
        if name.endswith(("_KEY", "_TOKEN", "_SECRET")) and len(value) >= 16
    ]
