"""Questions for a search tool, and the passage that answers one.

A small model misreads passages, and does not notice that a question follows on from the last. So
it only supplies key words, and the best passage is quoted.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from assistant.providers import tool_words
from assistant.providers.base import ModelTurn, ToolSpec
from assistant.providers.local.history import Entry, Outcome, exchange_before, in_words
from project.core.ranking import stems

# Between a query's parts: the key words, the message, and the subject that it follows on from.
JOINT = " | "
MAX_QUERY, MAX_MESSAGE = 500, 300
TEXT_FIELDS = ("text", "body", "content", "excerpt", "snippet")
HEADING = re.compile(r"\*\*(.+)\*\*\n")
CONTINUES = re.compile(r"^\W*(and|but|what about|how about|y|pero)\b", re.IGNORECASE)
REFERS_BACK = re.compile(
    rf"{CONTINUES.pattern}|\b(it|that|this|they|them|those|eso|esto)\b",
    re.IGNORECASE,
)
# "The postage" may be that of what was just spoken of. A question without it names its own subject.
PRESUPPOSES = re.compile(r"\b(the|el|la|los|las)\b", re.IGNORECASE)
# They fit any subject.
ASKING_WORDS = """how long much many take takes time cost costs price get need there other
things cuanto cuanta cuantos cuantas tarda cuesta como cuando donde quien""".split()  # noqa: SIM905
# Each beside the share of a question's words that a passage holds.
ENOUGH, EACH_RANK, SAME_PAGE, SAME_PAGE_IF_FOLLOWING = 0.5, -0.25, 0.25, 0.8


def question_field(tool: ToolSpec) -> str:
    """The one argument of a search tool that takes a question. Other tools have none."""
    match tool.parameters.get("required"):
        case [name] if "search" in tool_words.terms(tool.name):
            schema = tool.parameters.get("properties", {}).get(name, {})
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
                    return cls(title, f"{in_words(section)}\n\n{text}" if section else text)
        return None

    @property
    def quoted(self) -> str:
        return f"**{self.title}**\n\n{self.text.strip()}"

    def covers(self, words: str) -> float:
        wanted = subject_of(words)
        return len(wanted.intersection(stems(self.quoted))) / (len(wanted) or 1)


def subject_of(words: str) -> set[str]:
    return set(stems(words, ignoring=ASKING_WORDS))


class Search:
    """For the user's last message, in the light of the search for the one before."""

    def __init__(self, tool: ToolSpec, history: Sequence[Entry]) -> None:
        self.tool, self.field = tool, question_field(tool)
        self.earlier_query = self.earlier_title = ""
        for entry in exchange_before(history):
            if isinstance(entry, ModelTurn):
                self.earlier_title = title[1] if (title := HEADING.match(entry.text)) else ""
            elif isinstance(entry, Outcome):
                self.earlier_query = self._query_of(entry)

    @property
    def earlier_subject(self) -> str:
        key_words = self.earlier_query.partition(JOINT)[0]
        return key_words and f"{self.earlier_title} {key_words}".strip()

    def first(self, key_words: str, message: str) -> dict[str, str]:
        parts = [text.replace("|", " ") for text in (key_words, message[-MAX_MESSAGE:])]
        follows = REFERS_BACK.search(message) or not subject_of(key_words)
        return self._arguments(*parts, self.earlier_subject if follows else "")

    def second(self, outcome: Outcome) -> dict[str, str] | None:
        """With the earlier subject, for a question that found nothing good by itself."""
        parts = self._query_of(outcome).split(JOINT)
        best = max((self._fit(passage, outcome) for passage in self._passages(outcome)), default=0)
        too_little = ENOUGH if PRESUPPOSES.search(parts[-1]) else 0
        if self.earlier_query and len(parts) == 2 and best <= too_little:
            return self._arguments(*parts, self.earlier_subject)
        return None

    def answer(self, outcome: Outcome) -> Passage | None:
        key_words, *others = self._query_of(outcome).split(JOINT)
        passages = self._passages(outcome)
        # The "it" of "is it possible to pay by card?" refers to nothing.
        stands_alone = len(subject_of(key_words)) > 1 and any(
            passage.covers(key_words) == 1 for passage in passages
        )
        same_page = SAME_PAGE_IF_FOLLOWING if len(others) > 1 and not stands_alone else SAME_PAGE
        scores = {
            passage: self._fit(passage, outcome)
            + EACH_RANK * rank
            + same_page * (passage.title == self.earlier_title)
            for rank, passage in enumerate(passages)
        }
        return max(scores, key=scores.__getitem__, default=None)

    def _fit(self, passage: Passage, outcome: Outcome) -> float:
        # The key words are English, and the passage may be in the message's language.
        return max(map(passage.covers, self._query_of(outcome).split(JOINT)[:2]))

    def _passages(self, outcome: Outcome) -> list[Passage]:
        return list(filter(None, map(Passage.of, outcome.records)))

    def _query_of(self, outcome: Outcome) -> str:
        is_ours = outcome.tool == self.tool.name and isinstance(outcome.arguments, dict)
        return str(outcome.arguments.get(self.field, "")) if is_ours else ""

    def _arguments(self, *parts: str) -> dict[str, str]:
        longest = self.tool.parameters["properties"][self.field].get("maxLength", MAX_QUERY)
        return {self.field: JOINT.join(filter(None, parts))[:longest]}
