"""Keeping secrets out of the record, the logs and notifications."""

import json
import os
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

from project.core.text import scalars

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

# Like a single character, these say nothing of a sensitive field when they turn up elsewhere.
COMMONPLACE = {"true", "false", "null", "none", "yes", "no"}
# A shorter value turns up by chance inside other words and numbers.
DISTINCTIVE_LENGTH = 4
# And so does this, inside other words: "text" in "context".
SHORT_WORD = re.compile(r"[a-zA-Z]{4,6}")
# Beside anything but a letter, where the case changes, or after an escape that ends in a letter.
WORD_EDGE = (
    r"(?:(?<![a-zA-Z])|(?![a-zA-Z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[a-z])"
    r"|(?<=\\[bfnrt])|(?<=%[0-9a-fA-F]{2})|(?<=\\x[0-9a-fA-F]{2})|(?<=\\u[0-9a-fA-F]{4}))"
)


class Masker:
    """Masks secrets, the `sensitive` values where they recur, and the `fields` that hold one."""

    def __init__(self, sensitive: Collection[str] = (), fields: Collection[str] = ()) -> None:
        self.sensitive, self.fields = set(sensitive), fields
        telling = {v for v in self.sensitive if len(v) > 1 and v.lower() not in COMMONPLACE}
        words = set(filter(SHORT_WORD.fullmatch, telling))
        self.words = [_word(value) for value in words]
        self.echoes = [
            _echo(_folded(spelling)) for value in telling - words for spelling in _spellings(value)
        ]

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return self._keys(self.values(value, declared=""))
        if isinstance(value, list | tuple):
            return [self.json(item) for item in value]
        is_echo = _is_number(value) and any(echo.search(str(value)) for echo in self.echoes)
        return MASK if is_echo else value

    def values(self, fields: dict[Any, Any], *, declared: str = "arguments") -> dict[str, Any]:
        """With the names as they are, and those in the `declared` field, which a tool chose."""
        masked: dict[str, Any] = {}
        for name, value in fields.items():
            if self._is_hidden(str(name), value):
                masked[str(name)] = MASK
            elif declared and name == declared and isinstance(value, dict):
                masked[name] = self.values(value, declared="")
            else:
                masked[str(name)] = self.json(value)
        return masked

    def text(self, text: str) -> str:
        # All are found before any is replaced, or masking one could disguise another.
        folded = _folded(text)
        spans = [found.span() for echo in self.echoes for found in echo.finditer(folded)]
        spans += [found.span() for word in self.words for found in word.finditer(text)]
        parts, done = [], 0
        for start, end in sorted([*spans, *_secrets_in(text, folded)]):
            if start >= done:
                parts += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def _keys(self, fields: dict[str, Any]) -> dict[str, Any]:
        masked: dict[str, Any] = {}
        for name, value in fields.items():
            # "to" and "id" are names of fields, whatever else they may be.
            is_a_name = name in self.fields or (len(name) <= 2 and not name.isdigit())
            key = name if is_a_name else self.text(name)
            masked[f"{key} {len(masked) + 1}" if key in masked else key] = value
        return masked

    def _is_hidden(self, name: str, value: Any) -> bool:
        if name in self.fields and not self.sensitive.isdisjoint(scalars(value)):
            return True
        # A number called "token" is a count or an id.
        could_be_secret = isinstance(value, str) or (_is_number(value) and name.lower() != "token")
        return could_be_secret and value != "" and SECRET_FIELD.search(name) is not None


def mask(value: Any, sensitive: Collection[str] = (), fields: Collection[str] = ()) -> Any:
    """A copy of a JSON value, masked at any depth."""
    return Masker(sensitive, fields).json(value)


def mask_text(text: str) -> str:
    return Masker().text(text)


def _spellings(value: str) -> set[str]:
    """As it is, in a URL, in JSON, and as a number."""
    data = value.encode(errors="replace")
    spellings = {value, quote(data), quote(data, safe=""), quote_plus(data)}
    spellings |= {json.dumps(value, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    if value.isdigit() and len(number := value.lstrip("0")) > 1:
        spellings.add(number)
    return spellings


def _echo(text: str) -> re.Pattern[str]:
    pattern = re.escape(text)
    if len(text) < DISTINCTIVE_LENGTH:
        before = r"(?<!\d)(?<!\d\.)" if text[0].isdigit() else r"(?<![^\W\d_])"
        after = r"(?!\d|\.0*[1-9])" if text[-1].isdigit() else r"(?![^\W\d_])"
        pattern = before + pattern + after
    return re.compile(pattern)


def _word(value: str) -> re.Pattern[str]:
    pattern = f"{WORD_EDGE}(?i:{value}){WORD_EDGE}"
    # With capitals after the first it is a code, which ordinary words do not spell.
    return re.compile(pattern if value[1:].islower() else f"{value}|{pattern}")


def _folded(text: str) -> str:
    """In lower case, and no longer. With IGNORECASE, a long value could take quadratic time."""
    return text.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower()


def _secrets_in(text: str, folded: str) -> Iterator[tuple[int, int]]:
    for own in _own_secrets():
        if own in text:
            yield from (found.span() for found in re.finditer(re.escape(own), text))
    for shape in {shape for word, shape in SHAPES if word in folded}:
        for found in shape.finditer(text):
            yield found.end(1) if shape.groups else found.start(), found.end()


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


@cache
def _own_secrets() -> list[str]:
    """The keys that this process was given, which an error may repeat, whatever their shape."""
    return [
        value
        for name, value in os.environ.items()
        if name.endswith(("_KEY", "_TOKEN", "_SECRET")) and len(value) >= 16
    ]
