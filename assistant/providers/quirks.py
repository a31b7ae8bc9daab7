"""What some Chat Completions servers demand of a request, and the words in which they say so."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import chain

from assistant.providers.hosted import Json
from assistant.providers.stored_calls import OPENING

NO_REPLY = "(No reply yet.)"


class Quirk(Enum):
    # Kimi and DeepSeek.
    WANTS_REASONING = (
        r"reasoning.content\W+(is missing|.{0,40}must be passed back)"
        r"|(missing|requires)\W+reasoning_content"
    )
    # Groq and others, even for those same models.
    REFUSES_REASONING = r"reasoning_content.{0,60}(unsupported|not permitted|not allowed)"
    # DeepSeek, and some of Groq's models.
    REFUSES_JSON_SCHEMA = (
        r"(response_format|json_schema)\W+(type\W+)?is (unavailable|not supported)"
        r"|not support response.format\W+json_schema"
    )
    # The chat templates of Mistral, Gemma and others.
    WANTS_ALTERNATION = (
        r"roles must alternate|unexpected role\W+\w+\W+after role|successive user or assistant"
    )


def expected_of(model: str) -> frozenset[Quirk]:
    wants_reasoning = re.search(r"deepseek|kimi", model, re.IGNORECASE)
    return frozenset([Quirk.WANTS_REASONING] if wants_reasoning else [])


def named_in(refusal: str) -> set[Quirk]:
    return {quirk for quirk in Quirk if re.search(quirk.value, refusal, re.IGNORECASE)}


def suited(messages: Iterable[Json], quirks: frozenset[Quirk]) -> list[Json]:
    messages = list(_alternating(messages) if Quirk.WANTS_ALTERNATION in quirks else messages)
    if Quirk.REFUSES_REASONING in quirks:
        for message in messages:
            message.pop("reasoning_content", None)
    elif Quirk.WANTS_REASONING in quirks:
        for message in messages:
            if message["role"] == "assistant":
                # Some take an empty string for a missing one.
                message["reasoning_content"] = message.get("reasoning_content") or " "
    return messages


def _alternating(messages: Iterable[Json]) -> Iterator[Json]:
    """One user message, any calls with their results, one answer, and so on."""
    said: list[str | list[Json]] = []
    owes_answer = False
    for message in messages:
        if message["role"] == "user":
            if owes_answer:
                yield {"role": "assistant", "content": NO_REPLY}
                owes_answer = False
            said.append(message["content"])
            continue
        if not owes_answer:
            yield {"role": "user", "content": _joined(said) or OPENING}
            said = []
        yield message
        owes_answer = message["role"] == "tool" or "tool_calls" in message
    if said:
        yield {"role": "user", "content": _joined(said)}


def _joined(said: list[str | list[Json]]) -> str | list[Json]:
    if all(isinstance(one, str) for one in said):
        return "\n\n".join(map(str, said))
    parts = ([{"type": "text", "text": one}] if isinstance(one, str) else one for one in said)
    return list(chain.from_iterable(parts))
