"""Counting a reply's tokens as it streams. Servers give their own count only at its end."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

# Where the protocols put what is new in an event. Other fields repeat it, or describe it.
NEW = ("choices", "delta", "content_block", "step")
NOT_WRITTEN = re.compile(r"type|id|role|format|logprobs|signature|data|extra_content|\w+_reason")
ONE_WORD = re.compile(r"\s?[A-Za-z]{1,12}\s?")
USUAL_BYTES_PER_TOKEN = 4


class OverLimitError(Exception):
    """The server has gone on past the output limit."""


def within_limit(
    events: Iterable[dict[str, Any]], limit: int, on_output: Callable[[int], None]
) -> Iterator[dict[str, Any]]:
    written = 0
    for event in events:
        # A set, because some servers send each piece of reasoning under two names.
        written += sum(map(_tokens, set(_pieces([event.get(field) for field in NEW]))))
        on_output(written)
        if written > limit:
            raise OverLimitError
        yield event


def _pieces(value: Any) -> Iterator[str]:
    """Text, reasoning and arguments, under whatever name a server gives them."""
    if isinstance(value, dict):
        for name, part in value.items():
            if not NOT_WRITTEN.fullmatch(name):
                yield from _pieces(part)
    elif isinstance(value, list):
        for part in value:
            yield from _pieces(part)
    elif isinstance(value, str) and value:
        yield value


def _tokens(piece: str) -> int:
    # Most servers send a token at a time.
    if ONE_WORD.fullmatch(piece):
        return 1
    return max(1, round(len(piece.encode(errors="replace")) / USUAL_BYTES_PER_TOKEN))
