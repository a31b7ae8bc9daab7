"""Text and JSON that are safe to store, hash and compare."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

# PostgreSQL cannot store NUL, and UTF-8 cannot encode half a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def printable(text: str) -> str:
    """Words from a file, a model or a server must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def json_text(value: Any, *, sort_keys: bool = False) -> str:
    return storable(
        json.dumps(
            value,
            cls=DjangoJSONEncoder,
            sort_keys=sort_keys,
            separators=(",", ":"),
            ensure_ascii=False,
            allow_nan=False,
        )
    )


def canonical(value: Any) -> str:
    """JSON in the one spelling that equal values share."""
    return json_text(value, sort_keys=True)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def scalars(value: Any) -> Iterator[str]:
    """Every string, number and truth value inside a JSON value, as text."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from scalars(item)
    elif value not in (None, ""):
        yield str(value)


def difference(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The `from` and `to` of each value that changed."""
    return {
        name: {"from": before.get(name), "to": after.get(name)}
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
    }
