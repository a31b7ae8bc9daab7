"""Makes any stored call fit to send back, whatever the model or its server wrote."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from assistant.providers.base import Call, Result

NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
# Stands in where an API refuses empty text.
NOTHING = "(empty)"
# Stands first where an API wants the user to speak first, and older turns were dropped.
OPENING = "(The conversation continues.)"
# Google's stand-in for the signature on a call that Gemini did not write.
NO_SIGNATURE = "skip_thought_signature_validator"


class CallIds:
    """Gives the calls of one request distinct ids, and pairs them with their results.

    An id depends only on the calls before it, so it is the same in every later request.
    """

    def __init__(self, acceptable: str) -> None:
        self._acceptable = re.compile(acceptable)
        self._used: set[str] = set()
        self._open: list[str] = []

    def claim(self, given: str = "") -> str:
        """The provider's own id where it can serve, or else a new one."""
        number = len(self._used)
        while given in self._used or not self._acceptable.fullmatch(given):
            # Nine letters and digits: Mistral takes no other form.
            given = f"c{number:08d}"
            number += 1
        self._used.add(given)
        self._open.append(given)
        return given

    def answer(self, results: Sequence[Result]) -> list[tuple[str, Result]]:
        answered, self._open = self._open, []
        return list(zip(answered, results, strict=True))


def safe_name(name: str) -> str:
    return NOT_IN_A_NAME.sub("_", name[:64]) or "unnamed"


def as_object(arguments: str) -> dict[str, Any] | None:
    try:
        value = from_json(arguments.encode(), allow_inf_nan=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def fields_left(beginning: str) -> dict[str, Any] | None:
    """Of an object whose JSON was cut short."""
    try:
        # Half a figure would read as a whole one.
        value = from_json(beginning.rstrip("0123456789."), allow_partial="trailing-strings")
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def safe_object(arguments: str) -> dict[str, Any]:
    """Malformed arguments go back inside an object, so that the model can see its mistake."""
    value = as_object(arguments)
    return {"invalid_json": arguments} if value is None else value


def as_sent(call: Call, field: str) -> dict[str, Any]:
    """For an API that takes a call's arguments as an object, under `field`."""
    return {"name": safe_name(call.name), field: safe_object(call.arguments)}
