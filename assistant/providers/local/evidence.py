"""What speaks for each tool, apart from the model's own odds: the message's details, its form,
its words, and the call before it.
"""

import math
import re
from collections.abc import Sequence
from difflib import get_close_matches

from assistant.providers import tool_words
from assistant.providers.base import ToolSpec
from assistant.providers.local import searches, whole_amounts
from assistant.providers.local.choosing import (
    CHAT,
    CHAT_EXAMPLES,
    CHAT_SUMMARY,
    Menu,
    examples,
    sentences,
    summary,
)
from assistant.providers.local.copied_arguments import NUMBER, Mentions, details_of
from project.core.ranking import stems

# In log odds, fitted to the tuning cases.
WEIGHTS = {
    "shared words": 1.3,
    "details supplied": 2.1,
    "detail missing": -2.4,
    # Only the user can name a destination, so a first request often lacks it.
    "destination missing, in a request": 1.8,
    "amount missing": -1.0,
    "record in view": 0.8,
    "same tool again": 0.8,
    "nothing like a pasted text": -1.5,
    "text to compose, for a question": -2.2,
    "search": 1.0,
    "search, for a question": 1.1,
    "search, for a general question": 2.2,
    "search, for a follow-up": 2.0,
    "search, for being stuck": 2.4,
    "search, for the user's own affairs": -1.1,
    # The model takes whatever it does not understand for small talk.
    "chat, for each word": -0.5,
    "chat, for courtesies": 1.6,
    "chat, for going on from a call": -3.0,
}
QUESTION = re.compile(
    r"[?¿]|(^\W*|[,.] )((and|but|so|ok),? )?"
    r"(wh(at|en|ere|ich|o|y)'?s?|how|is|are|do|does|did|has|can|will)\b",
    re.IGNORECASE,
)
POLITE_REQUEST = re.compile(
    r"\b((can|could|would|will) (you|u)|puedes|podr[ií]as)\b", re.IGNORECASE
)
# About how things are done, not about one record.
GENERAL = re.compile(
    r"\b(if|how (do|does|can|long|many)|(can|do|should) i(?! (get|have|see|talk|speak))|do (you|u)"
    r"|(is|are) there|possible|si|c[oó]mo (se|puedo)|puedo|cu[aá]nt[oa]s?)\b",
    re.IGNORECASE,
)
# To open with "I can't sign in" is to ask how, though it is no question.
STUCK = re.compile(
    r"[^,.]*\b(can['\u2019]?t|cannot|unable|forg[eo]t\w*|know how"
    r"|no (puedo|consigo|s[eé] c[oó]mo)|olvid\w+)\b",
    re.IGNORECASE,
)
PERSONAL = re.compile(r"\b(my|mis?|(did|have) i|i( have|'?ve) \w+|i \w+ed)\b", re.IGNORECASE)
COURTESIES = """hi hey hello good morning afternoon evening night thanks thank thx ty cheers ok okay
great cool fine nice perfect bye goodbye much very really all how today
hola buenos buenas dias tardes noches gracias muchas vale bien perfecto adios""".split()  # noqa: SIM905
MAX_CHAT_WORDS = 7
SHORTEST_TYPO, TYPO_LIKENESS = 5, 0.85


def weigh(menu: Menu, mentions: Mentions, message: str, previous: str) -> dict[str, float]:
    return {
        label: math.fsum(WEIGHTS[name] * size for name, size in found.items())
        for label, found in signs(menu, mentions, message, previous).items()
    }


def signs(
    menu: Menu, mentions: Mentions, message: str, previous: str
) -> dict[str, dict[str, float]]:
    """By label. `previous` is the tool that was called for the message before."""
    found = {label: _signs(tool, mentions, message, previous) for label, tool in menu.items()}
    words, others = stems(message), stems(message, ignoring=COURTESIES)
    found[CHAT] = {
        "chat, for each word": min(len(message.split()), MAX_CHAT_WORDS),
        "chat, for courtesies": 1 - len(others) / (len(words) or 1),
        "chat, for going on from a call": bool(previous and searches.CONTINUES.match(message)),
    }
    shared = _shared_words(list(menu.values()), mentions.in_general(message))
    for each, score in zip(found.values(), shared, strict=True):
        each["shared words"] = score
    return found


def _signs(tool: ToolSpec, mentions: Mentions, message: str, previous: str) -> dict[str, float]:
    asks = bool(QUESTION.search(message))
    if searches.question_field(tool):
        is_general = asks and bool(GENERAL.search(message))
        return {
            "search": 1,
            "search, for a question": asks,
            "search, for a general question": is_general,
            "search, for the user's own affairs": not is_general and bool(PERSONAL.search(message)),
            "search, for being stuck": not asks and bool(STUCK.match(message)),
            "search, for a follow-up": asks and tool.name == previous,
        }
    missing = mentions.missing(tool)
    is_request = not asks or bool(POLITE_REQUEST.search(message))
    if any(not detail.money for detail in missing):
        lacks_destination = all(detail.is_destination for detail in missing)
        return {
            "detail missing": 1,
            "destination missing, in a request": lacks_destination and is_request,
        }
    details = [detail for detail in details_of(tool) if detail.required]
    supplied = mentions.supplied(tool, message)
    is_whole = bool(missing) and whole_amounts.is_meant([message], answers=False)
    composes = len(tool.parameters.get("required", ())) > len(details)
    is_prose = "\n" not in message and len(NUMBER.findall(message)) < 2
    has_id = any(detail.is_id and not detail.numeric for detail in details)
    return {
        "details supplied": supplied,
        "amount missing": bool(missing) and not is_whole,
        "nothing like a pasted text": is_prose and any(detail.pasted for detail in details),
        "record in view": has_id and not supplied,
        "same tool again": has_id and tool.name == previous,
        "text to compose, for a question": composes and not is_request,
    }


def _shared_words(tools: Sequence[ToolSpec], message: str) -> list[float]:
    """BM25 for each tool, and last for small talk."""
    documents = [
        tool_words.document(tool.name, summary(tool), *examples(tool), *_returns(tool))
        for tool in tools
    ]
    documents.append(tool_words.document(CHAT, CHAT_SUMMARY, *CHAT_EXAMPLES))
    known = set().union(*documents)
    terms = [
        term
        if len(term) < SHORTEST_TYPO
        else [*get_close_matches(term, known, 1, TYPO_LIKENESS), term][0]
        for term in tool_words.terms(message)
    ]
    return [math.fsum(match.values()) for match in tool_words.matches(terms, documents)]


def _returns(tool: ToolSpec) -> list[str]:
    return [sentence for sentence in sentences(tool) if sentence.startswith("Returns ")]
