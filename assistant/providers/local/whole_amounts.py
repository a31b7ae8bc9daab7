"""A sum that is asked for "in full": which tool can say how much that is, and which field."""

import re
from collections.abc import Sequence
from typing import Any

from assistant.providers import tool_words
from assistant.providers.base import ToolSpec
from assistant.providers.local.details import details_of
from assistant.providers.local.figures import sum_in
from assistant.providers.local.likeness import Embed, kind_of

# The kinds of clause. The second, such as "everything", means it only in answer to a question.
WHOLE, WHOLE_IN_ANSWER, PART, NO_SUM = KINDS = ("_whole", "_whole_in_answer", "_part", "_no_sum")
CLAUSE_END = re.compile(r"[,.;:!?](?:\s|$)|\n| - | (?:and|so|because|y|porque) ", re.IGNORECASE)
MAX_CLAUSES = 12
# A word that may speak of a whole, with those around it that say of what.
TOTALITY = re.compile(
    r"(?:\S+ ){0,4}\b(?:all|full?y?|whole|entire\w*|every\w*|complet\w+|total\w*|lot|rest|left"
    r"|remaining|100 ?%|paid|tod[oa]s?|enter[oa]|[ií]ntegr\w+|resto|queda|pagu[eé])"
    r"(?!\w)(?: \S+){0,3}",
    re.IGNORECASE,
)
# To ask once too often costs less than to propose the wrong sum.
SURE = 0.55
LEFT = {"left", "remain", "outstand"}


def is_meant(embed: Embed, asked: Sequence[str]) -> bool:
    """The latest message that speaks of a whole or a part settles it."""
    answers = len(asked) > 1
    for text in reversed(asked):
        clauses = list(filter(str.strip, CLAUSE_END.split(text)))[-MAX_CLAUSES:]
        kinds = [kind_of(embed, clause, *KINDS) for clause in clauses]
        if any(max(like, key=like.__getitem__) == PART for like in kinds):
            return False
        around = [phrase for clause in clauses for phrase in TOTALITY.findall(clause)]
        if any(kind_of(embed, phrase, *KINDS)[WHOLE] > SURE for phrase in around[:MAX_CLAUSES]):
            return True
        if answers and any(like[WHOLE] + like[WHOLE_IN_ANSWER] > SURE for like in kinds):
            return True
        answers = False
    return False


def lookup_for(action: ToolSpec, tools: Sequence[ToolSpec]) -> ToolSpec | None:
    """Of the tools that get a record by the action's own ids, the one most about the action."""
    ids = {each.name for each in details_of(action) if each.required and each.identifies}
    lookups = [
        tool
        for tool in tools
        if tool_words.operation(tool.name) == "get"
        and set() < set(tool.parameters.get("required", ())) <= ids
    ]
    documents = [tool_words.document(tool.name, tool.description) for tool in lookups]
    matches = tool_words.matches(tool_words.terms(action.name), documents)
    scores = [sum(match.values()) for match in matches]
    return lookups[scores.index(max(scores))] if lookups else None


def left_for(action: ToolSpec, result: Any) -> int | float | None:
    """From a field such as `left_to_refund`, `refundable` or `remaining`. Never from a total."""
    own = set(tool_words.terms(action.name))
    named, bare = list[int | float](), list[int | float]()
    for name, value in result.items() if isinstance(result, dict) else ():
        terms = set(tool_words.terms(name)) - {"amount"}
        says_left = terms & LEFT or "refundable" in name.lower()
        if says_left and terms <= LEFT | own and (left := sum_in(value)) is not None:
            (named if terms & own else bare).append(left)
    # Beside "left to refund", "outstanding" is about something else.
    found = named or bare
    return found[0] if len(found) == 1 else None
