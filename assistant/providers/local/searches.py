"""Questions for a search tool, and the passage that answers one.

A small model misreads passages, and does not notice that a question follows on from the last. So
it only supplies key words, and the passage that is nearest in meaning is quoted.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from assistant.providers import tool_words
from assistant.providers.base import ModelTurn, ToolSpec
from assistant.providers.local.details import properties_of
from assistant.providers.local.history import Entry, Outcome, last_message
from assistant.providers.local.likeness import Embed, examples_of, kind_of, shipped
from assistant.providers.local.wording import as_text
from project.core.ranking import stems

# Between a query's parts: the key words, the message, and what widens the search.
JOINT = " | "
MAX_QUERY, MAX_MESSAGE = 500, 300
TEXT_FIELDS = ("text", "body", "content", "excerpt", "snippet")
# The kinds of question: one that leans on the last, and one for each of the usual subjects.
FOLLOWS_ON, ABOUT = "_follows_on", "_about "
# The likeness from which a kind adds to the query, and at which it settles the matter.
MAYBE, CLEARLY = 0.2, 0.6
# Fitted like those in `evidence`.
WEIGHTS = {
    "like the message": 6.1,
    "has the subject's words": 5.7,
    "has the message's words": 1.0,
    "not the first found": -0.6,
    "same page, like the message": 7.0,
    "same page, for a follow-up": 3.8,
}


def kinds() -> list[str]:
    return [FOLLOWS_ON, *(name for name in shipped()["en"] if name.startswith(ABOUT))]


def examples() -> list[str]:
    return [text for kind in kinds() for text in examples_of(kind)]


def question_field(tool: ToolSpec) -> str:
    """The one argument of a search tool that takes a question. Other tools have none."""
    match tool.parameters.get("required"):
        case [name] if "search" in tool_words.terms(tool.name):
            schema = properties_of(tool).get(name, {})
            if "question" in f"{name} {schema.get('description', '')}".lower():
                return str(name)
    return ""


@dataclass(frozen=True)
class Passage:
    title: str
    text: str

    @classmethod
    def of(cls, record: Any) -> "Passage | None":
        if isinstance(record, dict) and isinstance(title := record.get("title"), str):
            for name in TEXT_FIELDS:
                if isinstance(text := record.get(name), str):
                    section = record.get("section")
                    text = f"{section}\n\n{text}" if section else text
                    return cls(as_text(title), text.strip())
        return None

    @property
    def quoted(self) -> str:
        return f"**{self.title}**\n\n{self.text}"

    def covers(self, words: str) -> float:
        wanted = set(stems(words))
        return len(wanted.intersection(stems(self.quoted))) / (len(wanted) or 1)


class Search:
    """For the user's last message, in the light of the passage that was quoted just before."""

    def __init__(self, embed: Embed, tool: ToolSpec, history: Sequence[Entry]) -> None:
        self.embed, self.tool, self.field = embed, tool, question_field(tool)
        self.message = last_message(history)
        said = next((each.text for each in reversed(history) if isinstance(each, ModelTurn)), "")
        quoted = re.fullmatch(r"\*\*([^\n]+)\*\*\n\n(.*)", said, re.DOTALL)
        self.earlier = Passage(*quoted.groups()) if quoted else None
        like = kind_of(embed, self.message, *kinds())
        self.following = like.pop(FOLLOWS_ON)
        least = max(MAYBE, self.following / 2, max(like.values()) / 2)
        self.subjects = {k.removeprefix(ABOUT): size for k, size in like.items() if size > least}

    def query(self, key_words: str, message: str) -> dict[str, str]:
        # An index of English words finds nothing for "send it back", or for "devolver".
        parts = [key_words, message[-MAX_MESSAGE:], *self.subjects]
        if self.earlier and self.following > CLEARLY:
            parts.append(self.earlier.title)
        longest = properties_of(self.tool).get(self.field, {}).get("maxLength", MAX_QUERY)
        return {self.field: JOINT.join(part.replace("|", " ") for part in parts)[:longest]}

    def answer(self, outcome: Outcome) -> Passage | None:
        scores = {
            passage: math.fsum(WEIGHTS[name] * size for name, size in found.items())
            for passage, found in self.signs(outcome).items()
        }
        return max(scores, key=scores.__getitem__, default=None)

    def signs(self, outcome: Outcome) -> dict[Passage, dict[str, float]]:
        passages = list(filter(None, map(Passage.of, outcome.records)))
        if self.earlier and not outcome.failed and (passages or self.following > MAYBE):
            passages.append(self.earlier)
        found = {}
        for rank, passage in enumerate(dict.fromkeys(passages)):
            asked, meaning = self.embed([self.message, f"{passage.title}. {passage.text}"])
            same = bool(self.earlier and passage.title == self.earlier.title)
            covered = (size * passage.covers(words) for words, size in self.subjects.items())
            found[passage] = {
                "like the message": float(meaning @ asked),
                "has the subject's words": math.fsum(covered),
                "has the message's words": passage.covers(self.message),
                "not the first found": rank > 0,
                "same page, like the message": same * float(meaning @ asked),
                "same page, for a follow-up": same * self.following,
            }
        return found
