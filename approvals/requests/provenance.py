"""Where each value in a write came from: how a reviewer spots one that was planted."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals.rules.conditions import is_numeric
from assistant.models import Entry, ToolCall
from assistant.tools.tool import Tool
from project.core.text import scalars

# How many of the latest messages, and of the latest results, are searched.
DEPTH = 200
WORD = re.compile(r"[^\s<>\"“”()\[\],;]+")
PUNCTUATION = "#.:!?¿¡'‘’*`"  # noqa: RUF001
# Anything that a mail program might turn into a link.
LINK = re.compile(r"://|[^\W_][.@][^\W\d_]{2}|\d\.\d+\.\d+\.\d")
# Not a part of something longer, such as ORD-1042, 1,000 or a date.
AMOUNT = re.compile(r"(?<![\w.,:/#@-])-?\d+(?:[.,]\d{1,2})?(?![\w:/@%-]|[.,]\d)")


class Source(models.TextChoices):
    TYPED = "typed", _("Typed by the user")
    OWN_ADDRESS = "own_address", _("The user's own address")
    TOOL_RESULT = "tool_result", _("Only in a tool's result")
    MODEL = "model", _("Written by the model")
    REVIEWER = "reviewer", _("Edited by a reviewer")


EDITED: dict[str, Any] = {"source": Source.REVIEWER}


@dataclass(frozen=True)
class Origin:
    argument: str
    value: str
    source: Source
    # A link or an address inside the argument's text, rather than the whole of it.
    is_embedded: bool = False
    entry_id: int | None = None
    call_id: UUID | None = None
    tool: str = ""

    @property
    def is_users_own(self) -> bool:
        return self.source in (Source.TYPED, Source.OWN_ADDRESS)


def origins(call: ToolCall, tool: Tool) -> list[Origin]:
    finder, edited = _Finder(call), call.changes
    found = []
    for name, argument in call.arguments.items():
        numeric = is_numeric(tool.parameters.get("properties", {}).get(name, {}))
        # What an edit left in place is no more the reviewer's than it was before.
        proposed = set(scalars(edited[name]["from"] if name in edited else argument))
        proposed_words = {word for value in proposed for word in _words(value)}
        for value in scalars(argument):
            whole = finder.find(value, numeric=numeric, exact=name in tool.guarded)
            found.append(Origin(name, value, **(whole if value in proposed else EDITED)))
            for link in dict.fromkeys(w for w in _words(value) if LINK.search(w) and w != value):
                place = finder.find(link) if link in proposed_words else EDITED
                found.append(Origin(name, link, is_embedded=True, **place))
    return found


def is_users_own(call: ToolCall, tool: Tool) -> bool:
    """Whether the user chose every guarded value, and every link and address in the text."""
    return all(origin.is_users_own for origin in origins(call, tool) if is_guarded(origin, tool))


def is_guarded(origin: Origin, tool: Tool) -> bool:
    is_link = bool(LINK.search(origin.value)) and _words(origin.value) == [origin.value]
    return origin.argument in tool.guarded or origin.is_embedded or is_link


class _Text:
    """Text that is searched by whole words, so bo@x.com is not found in jimbo@x.com.evil."""

    def __init__(self, text: str) -> None:
        self.text = text.lower()
        words = _words(self.text)
        self.words, self.phrase = set(words), f" {' '.join(words)} "
        self.amounts = {Decimal(found.replace(",", ".")) for found in AMOUNT.findall(text)}

    def has(self, value: str, *, numeric: bool, exact: bool) -> bool:
        if numeric and re.fullmatch(r"-?\d+(\.\d+)?", value):
            return Decimal(value) in self.amounts
        if exact and value.lower() not in self.text:
            return False
        words = _words(value.lower())
        return bool(words) and words[0] in self.words and f" {' '.join(words)} " in self.phrase


class _Finder:
    def __init__(self, call: ToolCall) -> None:
        self.own_address = call.requester.email.lower()
        self.messages: list[tuple[int, _Text]] = []
        self.results: list[tuple[ToolCall, _Text]] = []
        if call.conversation_id is None:
            return
        typed = Entry.objects.filter(
            conversation=call.conversation_id, kind=Entry.Kind.USER, position__lt=call.step
        )
        earlier = ToolCall.objects.filter(conversation=call.conversation_id, step__lt=call.step)
        self.messages = [(e.pk, _Text(e.text)) for e in typed.order_by("-position")[:DEPTH]]
        self.results = [
            (other, _Text("\n".join(scalars(other.result))))
            for other in earlier.order_by("-step", "index")[:DEPTH]
        ]

    def find(self, value: str, *, numeric: bool = False, exact: bool = False) -> dict[str, Any]:
        for entry_id, text in self.messages:
            if text.has(value, numeric=numeric, exact=exact):
                return {"source": Source.TYPED, "entry_id": entry_id}
        if value.lower() == self.own_address:
            return {"source": Source.OWN_ADDRESS}
        for other, text in self.results:
            if text.has(value, numeric=numeric, exact=exact):
                return {"source": Source.TOOL_RESULT, "call_id": other.pk, "tool": other.tool}
        return {"source": Source.MODEL}


def _words(text: str) -> list[str]:
    return [word for found in WORD.findall(text) if (word := found.strip(PUNCTUATION))]
