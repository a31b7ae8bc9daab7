"""What speaks for each tool, apart from the model's own odds: the examples that the message is
like, its details, and the call before it.
"""

import math
from collections.abc import Mapping

from assistant.providers.base import ToolSpec
from assistant.providers.local import searches
from assistant.providers.local.choosing import CHAT, Menu, examples, summary
from assistant.providers.local.details import details_of
from assistant.providers.local.figures import NUMBER
from assistant.providers.local.likeness import Embed, examples_of, likeness
from assistant.providers.local.mentions import Mentions

# Beside the model's log odds. `python -m tests.benchmarks.local_weights` fits them.
WEIGHTS = {
    "like its examples": 12.6,
    "few examples": 5.0,
    "details supplied": 4.7,
    "detail missing": -2.7,
    "destination missing": 2.6,
    "amount missing": -2.5,
    "record in view": 4.8,
    "same tool, for only a detail": 7.7,
    "nothing like a pasted text": -4.1,
    "search": 0.9,
    "search again": 5.4,
    "chat, for each word": -0.9,
}
# A message that only gives an id, an address or a number.
DETAIL = "_detail"
MAX_CHAT_WORDS = 7


def weighed(signs: Mapping[str, float]) -> float:
    return math.fsum(WEIGHTS[name] * size for name, size in signs.items())


def resemblance(embed: Embed, menu: Menu, message: str) -> dict[str, float]:
    """By label, and for small talk and `DETAIL`."""
    known = {label: [summary(tool), *examples(tool), *_more(tool)] for label, tool in menu.items()}
    others = {CHAT: examples_of("_chat"), DETAIL: examples_of(DETAIL)}
    return likeness(embed, message, known | others)


def _more(tool: ToolSpec) -> list[str]:
    return searches.examples() if searches.question_field(tool) else examples_of(tool.name)


def signs(
    embed: Embed, menu: Menu, mentions: Mentions, message: str, previous: str
) -> dict[str, dict[str, float]]:
    """By label. `previous` is the tool that was called for the message before."""
    like = resemblance(embed, menu, message)
    found = {}
    for label, tool in menu.items():
        found[label] = _of_details(tool, mentions, message, tool.name == previous, like[DETAIL])
        found[label]["few examples"] = not _more(tool)
    found[CHAT] = {"chat, for each word": min(len(message.split()), MAX_CHAT_WORDS)}
    return {label: each | {"like its examples": like[label]} for label, each in found.items()}


def _of_details(
    tool: ToolSpec, mentions: Mentions, message: str, again: bool, only_a_detail: float
) -> dict[str, float]:
    if searches.question_field(tool):
        return {"search": 1, "search again": again}
    missing = mentions.missing(tool)
    # Several candidates call for a question, but do not speak against the tool.
    if any(not detail.money and len(mentions.values(tool)[detail.name]) < 2 for detail in missing):
        # Only the user can name a destination, so a first request often lacks it.
        lacks_destination = all(detail.is_destination for detail in missing)
        return {"detail missing": 1, "destination missing": lacks_destination}
    details = [detail for detail in details_of(tool) if detail.required]
    supplied = mentions.supplied(tool, message)
    is_prose = "\n" not in message and len(NUMBER.findall(message)) < 2
    ids = [detail for detail in details if detail.identifies and not detail.numeric]
    return {
        "details supplied": supplied,
        "amount missing": any(detail.money for detail in missing),
        "nothing like a pasted text": is_prose and any(detail.pasted for detail in details),
        "record in view": not supplied and any(map(mentions.recalled, ids)),
        "same tool, for only a detail": only_a_detail * bool(ids and again),
    }
