"""What an operator should change when a model's request fails. None of it is for a chat user."""

import re
from collections.abc import Iterator, Sequence

from assistant.providers import errors
from assistant.providers.base import ModelTurn, ProviderError, ResultsTurn, Turn, UserTurn

TOO_LARGE_A_GRAMMAR = "grammar is too large|too complex for compilation"
AGAIN = "Try again. If it lasts, see the provider's status page or the server's log."
PROXY = "Let any proxy on the way pass long streams whole and unbuffered."

# Refusals have no codes of their own, so the wording has to tell them apart.
BY_WORDING = {
    TOO_LARGE_A_GRAMMAR: "Give the shape passed to `extract` fewer optional and nested fields.",
    "tool-call-parser|enable-auto-tool-choice": (
        "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser."
    ),
    "--jinja": "Start llama.cpp's server with --jinja.",
    "not support tools|support tool use": "Choose a model that supports tool calls.",
    "roles must alternate": "Give the server a chat template that takes tools' results.",
    "response_format|json_schema": "Choose a model and a server that support structured output.",
    "signature|encrypted[ _]content|reasoning_content": (
        "The model's reasoning must go back as it came. "
        "Check that no gateway at {address} alters it, or moves between accounts."
    ),
}
BY_MESSAGE = {
    errors.DENIED: "Set {key} to a key that may use this model at {address}.",
    errors.NO_CREDIT: "Add credit to the account of {key}, or raise its spending limit.",
    errors.NOT_FOUND: "Check the model's name, and the path in {address}.",
    errors.UNREACHABLE: "Check {address}, and that this machine can reach it.",
    errors.TIMED_OUT: "Check the server's load, or choose a faster model.",
    errors.BUSY: "Try again. If it lasts, raise the rate limit or set SAYSO_FALLBACK_MODEL.",
    errors.BROKEN: AGAIN,
    errors.CUT_OFF: PROXY,
    errors.UNUSABLE: "Check that the server at {address} speaks this API, and is up to date.",
    errors.TOO_LONG: "Set SAYSO_CONTEXT_WINDOW to the size that the server really runs with.",
    errors.REJECTED: "Check that the server at {address} offers this model with tools on this API.",
}
# A server may escape any letter beyond ASCII, so each counts as a word.
WORD = re.compile(r"[A-Za-z0-9]+|[^\x00-\x7f]")
ESCAPE = re.compile(r"\\+(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt])")
# These give nothing away, and without them no sentence could be read.
SMALL_WORDS = {"a", "an", "and", "be", "for", "in", "is", "it", "no", "not", "of", "or", "the"}
SMALL_WORDS |= {"this", "to", "too", "was", "with", "you", "your"}


def remedy(error: ProviderError, *, key: str, address: str) -> str:
    """`key` and `address` are the names of the provider's settings."""
    advice = BY_MESSAGE.get(str(error), AGAIN)
    if str(error) in (errors.REJECTED, errors.NOT_FOUND, errors.BROKEN):
        known = (v for k, v in BY_WORDING.items() if re.search(k, error.detail, re.IGNORECASE))
        advice = next(known, advice)
    return advice.format(key=key, address=address)


def for_the_log(error: ProviderError, turns: Sequence[Turn]) -> str:
    """The provider's words, less the conversation's: servers quote requests, and logs must not."""
    if str(error) == errors.UNUSABLE:
        # This one may quote the reply, which is in no turn.
        return str(error)
    said = " ".join(_texts(turns))
    private = set(map(str.lower, WORD.findall(ESCAPE.sub(" ", said)))) - SMALL_WORDS
    detail = ESCAPE.sub(" ", error.detail)
    words = WORD.sub(lambda word: "…" if word[0].lower() in private else word[0], detail)
    return " ".join(words.split())


def _texts(turns: Sequence[Turn]) -> Iterator[str]:
    for turn in turns:
        if isinstance(turn, ResultsTurn):
            yield from (result.content for result in turn.results)
        else:
            yield turn.text
        if isinstance(turn, UserTurn):
            yield from (f"{file.name} {file.text}" for file in turn.files)
        if isinstance(turn, ModelTurn):
            yield from (turn.items, *(call.arguments for call in turn.calls))
