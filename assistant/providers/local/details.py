"""Arguments that must be copied from the conversation, never made up: ids, addresses, numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from assistant.providers.base import ToolSpec, UserTurn
from assistant.providers.local.history import Entry, Outcome, open_request, text_of

WORD = re.compile(r"[\w.+%-]+'[\w.+%-]+@[\w.-]*\w|#?\w(?:[\w.+@/:%=&?#-]*\w)?")
NUMBER = re.compile(r"(?<![\w.,#@-])\d{1,15}(?:[.,]\d{1,6}){0,4}(?![\w@-]|[.,]\d)")
FORMATS = {
    "email": r"^[^@]+@[^@]+\.\w+$",
    "uri": r"^\w+://",
    "uuid": r"^[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}$",
}
# What an id may look like when its schema does not say: a digit, but no price or address.
ANY_ID = re.compile(r"(?=.*\d)[\w#/-]{3,}")
MAX_CANDIDATES = 20


@dataclass(frozen=True)
class Detail:
    name: str
    schema: dict[str, Any]
    required: bool

    @property
    def numeric(self) -> bool:
        return self.schema.get("type") in ("number", "integer")

    @property
    def shape(self) -> str | None:
        """A pattern that tells this detail from ordinary words, if the schema gives one."""
        if self.schema.get("format") in FORMATS:
            return FORMATS[self.schema["format"]]
        pattern: str = self.schema.get("pattern", "")
        if not any(fits(pattern, word) for word in ("hello", "Hello")):
            return pattern
        examples = [str(example) for example in self.schema.get("examples", ())]
        if examples and all(re.fullmatch(r"[A-Za-z#]+[-_]?\d+", each) for each in examples):
            return "^(" + "|".join(re.sub(r"\d+$", r"\\d+", each) for each in examples) + ")$"
        return None

    @property
    def copied(self) -> bool:
        if "enum" in self.schema or "const" in self.schema:
            return False
        return self.numeric or (
            self.schema.get("type") == "string" and bool(self.shape or self.named_like_an_id)
        )

    @property
    def named_like_an_id(self) -> bool:
        return bool(re.search(r"(^|_)(id|number)$|Id$", self.name))

    def exact(self, text: str) -> list[Any]:
        """The values in `text` that have this detail's own shape."""
        if self.numeric:
            numbers = [number for each in NUMBER.findall(text) for number in readings(each)]
            whole = self.schema["type"] == "integer"
            return [number for number in numbers if isinstance(number, int) or not whole]
        if not (shape := self.shape):
            return []
        return [
            forms[0]
            for word in WORD.findall(text)
            if (forms := [form for form in spellings(word) if fits(shape, form)])
        ]

    def loose(self, text: str) -> list[str]:
        """The words in `text` that could be an id of some other form than the examples."""
        if self.numeric or "format" in self.schema:
            return []
        pattern = self.schema.get("pattern", "")
        return [
            word for word in WORD.findall(text) if ANY_ID.fullmatch(word) and fits(pattern, word)
        ]


def fits(pattern: str, word: str) -> bool:
    try:
        return bool(re.search(pattern, word[:300]))
    except re.error:
        # JSON Schema's dialect is not quite Python's. The tool's own validation has the last word.
        return True


def spellings(word: str) -> list[str]:
    bare = word.lstrip("#")
    return [word, bare, bare.upper()] if ANY_ID.fullmatch(word) else [word]


def readings(text: str) -> list[int | float]:
    """12,75 and 1,275.50 are clear; 1.275 may be either of two numbers."""
    *groups, last = re.split(r"[.,]", text)
    if not groups or (len(last) == 3 and "." not in text):
        return [int("".join(groups) + last)]
    decimal = float("".join(groups) + "." + last)
    return [decimal, int("".join(groups) + last)] if len(last) == 3 else [decimal]


def details_of(tool: ToolSpec) -> list[Detail]:
    found = []
    for name, schema in tool.parameters.get("properties", {}).items():
        # Pydantic writes an optional or a decimal as a choice, with the plain type first.
        plain = schema | schema.get("anyOf", [{}])[0]
        found.append(Detail(name, plain, name in tool.parameters.get("required", ())))
    return [detail for detail in found if detail.copied]


class Mentions:
    """The values that a conversation offers for the details of its tools."""

    def __init__(self, history: Sequence[Entry], tools: Sequence[ToolSpec]) -> None:
        self._history = history
        self._shaped = [each for tool in tools for each in details_of(tool) if not each.numeric]

    def within(self, text: str, detail: Detail) -> list[Any]:
        found = detail.exact(text)
        if not found and (loose := detail.loose(text)):
            taken = {value.upper() for other in self._shaped for value in other.exact(text)}
            found = [word for word in loose if word.lstrip("#").upper() not in taken]
        return list(dict.fromkeys(found))[:MAX_CANDIDATES]

    def candidates(self, detail: Detail) -> list[Any]:
        """The values at the latest place that has any."""
        asked = open_request(self._history)
        for text in reversed(asked):
            if found := self.within(text, detail):
                return found
        # An old amount is about something else.
        if detail.numeric or not detail.required:
            return []
        for entry in reversed(self._history):
            if isinstance(entry, UserTurn):
                found = self.within(entry.text, detail)
            # Only the user names a destination: an address in a result may have been planted.
            elif isinstance(entry, Outcome) and detail.schema.get("format") not in ("email", "uri"):
                found = list(dict.fromkeys(detail.exact(text_of(entry))))[:MAX_CANDIDATES]
            else:
                continue
            if found:
                return found
        return []

    def missing(self, tool: ToolSpec) -> list[Detail]:
        return [each for each in details_of(tool) if each.required and not self.candidates(each)]

    def supplied(self, tool: ToolSpec, text: str) -> int:
        """How many of the tool's required details are in `text`."""
        return sum(each.required and bool(self.within(text, each)) for each in details_of(tool))

    def narrowed(self, tool: ToolSpec) -> dict[str, Any]:
        """The tool's schema, with each detail limited to its candidates."""
        properties = dict(tool.parameters.get("properties", {}))
        for detail in details_of(tool):
            if candidates := self.candidates(detail):
                properties[detail.name] = {"enum": candidates}
            elif not detail.required:
                del properties[detail.name]
        return tool.parameters | {"properties": properties, "additionalProperties": False}
