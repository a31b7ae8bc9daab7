"""A person's own conversations, the latest first."""

import re
from typing import Any

from django.db.models import F, OuterRef, Q, QuerySet

from assistant.chat import access
from assistant.models import Entry
from project.accounts.models import User
from project.core.database import ExistsByRow

MOST_WORDS = 8
# People leave accents out as they search. Neither database ignores their case by itself.
ALIKE = ["aáàâäã", "cç", "eéèêë", "iíìîïİ", "nñ", "oóòôöõ", "uúùûü", "σς"]
LETTERS = {letter: alike + alike.upper() for alike in ALIKE for letter in alike + alike.upper()}


def conversations(user: User, search: str = "") -> QuerySet[Any]:
    """A search wants each of its words somewhere, and finds hidden ones too."""
    # A conversation has no title until a message is accepted.
    rows = user.conversations.exclude(title="")
    if not (words := search.split()[:MOST_WORDS]):
        rows = rows.exclude(hidden_at=F("updated_at"))
    for pattern in map(_pattern, words):
        said = Entry.objects.filter(conversation=OuterRef("pk"), text__regex=pattern)
        rows = rows.filter(
            Q(title__regex=pattern) | Q(ExistsByRow(said.exclude(kind=Entry.Kind.NOTICE)))
        )
    return access.with_state(rows).defer("draft", "carried").order_by("-updated_at", "pk")


def _pattern(word: str) -> str:
    spellings = (LETTERS.get(letter, letter + letter.swapcase()) for letter in word)
    return "".join(f"[{re.escape(alike)}]" for alike in spellings)
