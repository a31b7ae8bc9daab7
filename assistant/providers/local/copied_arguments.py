"""Arguments that must be copied from the conversation, never made up: ids, addresses, numbers,
and text that the user pasted.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from assistant.providers.base import ModelTurn, ToolSpec, UserTurn
from assistant.providers.local import references
from assistant.providers.local.figures import CURRENCY, NUMBER, PRICE, numbers, sums
from assistant.providers.local.history import (
    Entry,
    Outcome,
    exchange_before,
    open_request,
    up_to_previous_message,
)

WORD = re.compile(r"[\w.+%-]+'[\w.+%-]+@[\w.-]*\w|#?\w(?:[\w.+@/:%=&?#-]*\w)?")
FORMATS = {
    "email": r"^[^@]+@[^@]+\.\w+$",
    "uri": r"^\w+://",
    "uuid": r"^[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}$",
}
# What an id may look like when its schema does not say: a digit, but no price or address.
ANY_ID = re.compile(r"(?=.*\d)[\w#/-]{3,}")
ID_SUFFIX = re.compile(r"(^|_)(id|number|reference)$|Id$")
# An id as a description shows it: "such as AB-12", or "AB-<number>".
DESCRIBED_ID = re.compile(r"\b([A-Z]{2,}-)(?:\d|<)")
DESCRIBED_EMAIL = re.compile(r"e-?mail address(?!es)|(^|_)email$", re.IGNORECASE)
DESCRIBED_PASTE = re.compile(r"\bpasted\b", re.IGNORECASE)
DESCRIBED_QUOTE = re.compile(r"\b(as the user gave it|in the user's (own )?words)\b", re.IGNORECASE)
DESCRIBED_RESULT = re.compile(r"(^|[.,] )from (an?|the) (\w+ ){0,2}results?\b", re.IGNORECASE)
DESCRIBED_MONEY = re.compile(r"^amount\b|_amount\b|currency|money", re.IGNORECASE)
# "Where is 1042" names a record. "Error 1042", "for 2026" and "for 1042 euros" do not.
BARE_ID = re.compile(
    r"(?:^|\b(?:is|s|wheres|was|has|did|for|of|on|about|with|said|says|and|check|track|refund"
    r"|(?:el|del|la|mi)(?: [a-z]+)?|de|es|est[aá]|y) )#?(?!(?:19|20)\d\d\b)(\d{4,})\b"
    rf"(?! ?(?:{CURRENCY}|[a-z]{{3,}}s\b(?<!status)))",
    re.IGNORECASE,
)
DATE = re.compile(r"\b((19|20)\d\d|\d\d?[/.-]\d\d?[/.-]\d\d)\b")
# A shorter message cannot hold a pasted text, and one of this many lines probably does.
MIN_PASTED_CHARACTERS, USUAL_PASTED_LINES = 40, 3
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
    def money(self) -> bool:
        described = f"{self.name} {self.schema.get('description', '')}"
        return self.numeric and not self.is_id and bool(DESCRIBED_MONEY.search(described))

    @property
    def is_id(self) -> bool:
        return self.named_like_an_id if self.numeric else not self.pasted

    @property
    def from_a_result(self) -> bool:
        return self.is_id and bool(DESCRIBED_RESULT.search(self.schema.get("description", "")))

    @property
    def pasted(self) -> bool:
        described = DESCRIBED_PASTE.search(self.schema.get("description", ""))
        return bool(described) and self.schema.get("type") == "string" and not self.shape

    @property
    def format(self) -> str:
        texts = (self.name, self.schema.get("description", "").partition(". ")[0])
        described = "email" if any(map(DESCRIBED_EMAIL.search, texts)) else ""
        return str(self.schema.get("format", described))

    @property
    def is_destination(self) -> bool:
        return self.format in ("email", "uri")

    @property
    def shape(self) -> str | None:
        """A pattern that tells this detail from ordinary words, if the schema gives one."""
        if self.format in FORMATS:
            return FORMATS[self.format]
        pattern: str = self.schema.get("pattern", "")
        if not any(fits(pattern, word) for word in ("hello", "Hello")):
            return pattern
        examples = [str(example) for example in self.schema.get("examples", ())]
        if examples and all(re.fullmatch(r"[A-Za-z#]+[-_]?\d+", each) for each in examples):
            return "^(" + "|".join(re.sub(r"\d+$", r"\\d+", each) for each in examples) + ")$"
        described = DESCRIBED_ID.search(self.schema.get("description", ""))
        return rf"^{described[1]}\d+$" if described and self.named_like_an_id else None

    @property
    def copied(self) -> bool:
        if "enum" in self.schema or "const" in self.schema:
            return False
        is_code = self.schema.get("type") == "string" and bool(self.shape or self.named_like_an_id)
        return self.numeric or self.pasted or is_code

    @property
    def named_like_an_id(self) -> bool:
        return bool(ID_SUFFIX.search(self.name))

    @property
    def noun(self) -> str:
        """What it is the id of, if its name says."""
        return ID_SUFFIX.sub("", self.name).replace("_", " ") if self.named_like_an_id else ""

    def exact(self, text: str) -> list[Any]:
        """The values in `text` that have this detail's own shape."""
        if self.numeric:
            found = sums(text) if self.money else numbers(text)
            whole = self.schema["type"] == "integer"
            return [number for number in found if isinstance(number, int) or not whole]
        if not (shape := self.shape):
            return []
        return [
            forms[0]
            for word in WORD.findall(text)
            if (forms := [form for form in spellings(word) if fits(shape, form)])
        ]

    def loose(self, text: str) -> list[str]:
        """The words in `text` that could be an id of some other form than the examples."""
        if self.numeric or self.format:
            return []
        pattern = self.schema.get("pattern", "")
        words = WORD.findall(PRICE.sub(" ", text))
        return [word for word in words if ANY_ID.fullmatch(word) and fits(pattern, word)]


def fits(pattern: str, word: str) -> bool:
    try:
        return bool(re.search(pattern, word[:300]))
    except re.error:
        # JSON Schema's dialect is not quite Python's. The tool's own validation has the last word.
        return True


def spellings(word: str) -> list[str]:
    bare = word.lstrip("#")
    return [word, bare, bare.upper()] if ANY_ID.fullmatch(word) else [word]


def values_of(key: str, value: Any) -> Iterator[Any]:
    """Every id under `key`, however deep in `value`."""
    if isinstance(value, dict):
        if type(value.get(key)) in (str, int):
            yield value[key]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from values_of(key, item)


def details_of(tool: ToolSpec) -> list[Detail]:
    found = []
    for name, schema in tool.parameters.get("properties", {}).items():
        # Pydantic writes an optional or a decimal as a choice, with the plain type first.
        plain = schema | schema.get("anyOf", [{}])[0]
        found.append(Detail(name, plain, name in tool.parameters.get("required", ())))
    return [detail for detail in found if detail.copied]


def held_to(schema: Any, text: str) -> Any:
    """For extraction: no number, and no date, that the model would have to make up."""
    match schema:
        case {"anyOf": [{"format": "date"}, {"type": "null"} as null]} if not DATE.search(text):
            return null
        case {"type": "number", **others} if "enum" not in others and NUMBER.search(text):
            found = numbers(text)
            return {"enum": sorted({0, *found, *(-each for each in found)})}
        case dict():
            return {name: held_to(part, text) for name, part in schema.items()}
        case list():
            return [held_to(part, text) for part in schema]
    return schema


def composes(tool: ToolSpec) -> bool:
    """Whether it needs text that the model must write."""
    copied = {detail.name for detail in details_of(tool)}
    return any(
        schema.get("type") == "string" and "enum" not in _as_text(schema, "request")
        for name, schema in tool.parameters.get("properties", {}).items()
        if name in tool.parameters.get("required", ()) and name not in copied
    )


def _as_text(schema: dict[str, Any], request: str) -> dict[str, Any]:
    # A small model that starts to ramble does not stop by itself.
    longest = min(400 + 2 * len(request), schema.get("maxLength", sys.maxsize))
    # Nor can it be trusted to pass on a reason: it makes one up.
    if request and DESCRIBED_QUOTE.search(schema.get("description", "")):
        return {"enum": [request[:longest]]}
    return schema | {"maxLength": longest}


def _lacking(tool: ToolSpec, values: dict[str, list[Any]]) -> list[Detail]:
    """Required details with no candidate, or with only one that another would take too.

    Where there is money at stake, also those with several: the model would have to guess.
    """
    required = [each for each in details_of(tool) if each.required]
    found = [list(map(str, values[each.name])) for each in required]
    strict = any(each.money for each in required)
    return [
        detail
        for detail, texts in zip(required, found, strict=True)
        if not texts or (found.count(texts) > 1 if len(texts) == 1 else strict)
    ]


class Mentions:
    """The values that a conversation offers for the details of its tools."""

    def __init__(self, history: Sequence[Entry], tools: Sequence[ToolSpec]) -> None:
        self._history = history
        details = [each for tool in tools for each in details_of(tool)]
        self._tools = tools
        self._ids = [each for each in details if each.is_id and not each.numeric]

    def within(self, text: str, detail: Detail) -> list[Any]:
        if detail.pasted:
            return [text] if len(text) >= MIN_PASTED_CHARACTERS else []
        found = detail.exact(text)
        if not found and (loose := detail.loose(text)):
            taken = {value.upper() for other in self._ids for value in other.exact(text)}
            free = [word for word in loose if word.lstrip("#").upper() not in taken]
            # A code of another shape is better left to an id that has no shape of its own.
            yields = detail.shape and not all(other.shape for other in self._ids)
            codes = [word for word in free if not word[0].isdigit() and not yields]
            found = codes or [word for word in free if not re.search("[a-zA-Z]", word)]
        if detail.from_a_result:
            results = [entry.value for entry in self._history if isinstance(entry, Outcome)]
            returned = list(values_of(detail.name, results))
            found = [value for value in found if value in returned]
        return list(dict.fromkeys(found))[:MAX_CANDIDATES]

    def _probably(self, text: str, detail: Detail) -> list[Any]:
        """The only number in `text`, if it stands where an id would and `detail` has no shape."""
        if detail.numeric or detail.shape or len(NUMBER.findall(text.replace("#", ""))) != 1:
            return []
        bare = BARE_ID.findall(text)
        return [value for value in self.within(text, detail) if value.lstrip("#") in bare]

    def surely(self, text: str, detail: Detail) -> list[Any]:
        """The ids in `text` that are of this kind: bare digits could be anything."""
        seen = {
            re.sub(r"^\D+", "", str(value))
            for entry in self._history
            if isinstance(entry, Outcome) and not detail.numeric
            for value in values_of(detail.name, [entry.arguments, entry.value])
        }
        label = rf"(?i)\b{re.escape(detail.noun or detail.name)} (number |no\.? |id )?#?"
        return [
            value
            for value in self.within(text, detail)
            if not str(value).lstrip("#" if detail.shape else "")[0].isdigit()
            or (detail.exact(text) and not detail.numeric)
            or value in seen
            or re.search(rf"{label}{re.escape(str(value))}\b", text)
        ]

    def _named(self, text: str, detail: Detail) -> list[Any]:
        """Enough to choose a tool by, though not to tell an id from an amount."""
        return self.surely(text, detail) or self._probably(text, detail)

    def in_general(self, text: str) -> str:
        """With "loan #1" for LN-4471, whose letters and digits tell a small model nothing."""
        for detail in (each for each in self._ids if each.noun):
            for value in self.within(text, detail):
                bare = value.lstrip("#")
                is_known = bare.isdigit() and value in self._named(text, detail)
                if is_known or detail.exact(value) or detail.noun.startswith(value[:3].lower()):
                    mention = rf"(?i)(\b{re.escape(detail.noun)} )?#?\b{re.escape(bare)}\b"
                    text = re.sub(mention, f"{detail.noun} #1".replace("\\", ""), text)
        return text

    def candidates(self, detail: Detail) -> list[Any]:
        """The values at the latest place that has any."""
        asked = open_request(self._history)
        for text in reversed(asked):
            sure = self.surely(text, detail) if detail.is_id else []
            if found := sure or self.within(text, detail):
                # A passing number does not displace an id that was just quoted.
                return sure or self._quoted(detail) or found
        # An old amount or message is about something else.
        if not (detail.is_id and detail.required):
            return []
        return self._quoted(detail) or self.recalled(detail)

    def recalled(self, detail: Detail) -> list[Any]:
        """The latest values from before the message in hand."""
        for entry in reversed(self._history[:-1]):
            if isinstance(entry, UserTurn):
                found = (self.surely if detail.numeric else self.within)(entry.text, detail)
            # Only the user names a destination: an address in a result may have been planted.
            elif isinstance(entry, Outcome) and not detail.is_destination:
                found = list(dict.fromkeys(values_of(detail.name, entry.value)))[:MAX_CANDIDATES]
            else:
                continue
            if found:
                return found
        return []

    def _quoted(self, detail: Detail) -> list[Any]:
        """Of the records that the last result listed, the id of the one whose title was given."""
        match exchange_before(self._history):
            case [*_, Outcome() as outcome, ModelTurn(text=said)] if (
                detail.is_id and detail.numeric
            ):
                named = (each for each in outcome.records if f"**{each.get('title')}**" in said)
                return list(values_of(detail.name, next(named, None)))
        return []

    def values(self, tool: ToolSpec) -> dict[str, list[Any]]:
        """Each detail's candidates. A number that is known to be an id is no amount."""
        details = details_of(tool)
        found = {each.name: self.candidates(each) for each in details}
        amounts = [each.name for each in details if each.numeric and not each.is_id]
        for detail in (each for each in details if each.is_id and each.required and amounts):
            if ids := self._settled(detail, tool):
                found[detail.name] = ids
                for name in amounts:
                    found[name] = [n for n in found[name] if str(n) not in map(str, ids)]
        return found

    def _settled(self, detail: Detail, tool: ToolSpec) -> list[Any]:
        """An id that is named as one, or is the answer to our question, or was known before."""
        *earlier, last = open_request(self._history) or [""]
        if sure := self.surely(last, detail):
            return sure
        if not earlier:
            bare = [
                each for each in self.within(last, detail) if str(each) in BARE_ID.findall(last)
            ]
            return bare or self.recalled(detail)
        known = Mentions(up_to_previous_message(self._history), self._tools).values(tool)
        if detail in _lacking(tool, known):
            return self.within(last, detail)[:1]
        return known[detail.name]

    def missing(self, tool: ToolSpec) -> list[Detail]:
        return _lacking(tool, self.values(tool))

    def supplied(self, tool: ToolSpec, text: str) -> int:
        """Points for the required details in `text`: the more distinctive, the more."""
        points, values = 0, self.values(tool)
        for detail in (each for each in details_of(tool) if values[each.name]):
            if detail.pasted:
                points += 2 * (len(text.splitlines()) >= USUAL_PASTED_LINES)
            elif detail.required and detail.exact(text) and not (detail.numeric and detail.is_id):
                points += 1 if detail.numeric else 2
            elif detail.required:
                points += bool(self._named(text, detail))
        return points

    def narrowed(self, tool: ToolSpec, given: dict[str, list[Any]]) -> dict[str, Any]:
        """The tool's schema, with each detail limited to its candidates."""
        request = " / ".join(open_request(self._history))
        properties = {
            name: _as_text(schema, request)
            if schema.get("type") == "string" and "enum" not in schema
            else schema
            for name, schema in tool.parameters.get("properties", {}).items()
        }
        values = self.values(tool) | given
        for detail in details_of(tool):
            if candidates := values[detail.name]:
                properties[detail.name] = {"enum": self._meant(detail, candidates, request)}
            elif not detail.required:
                del properties[detail.name]
        return tool.parameters | {"properties": properties, "additionalProperties": False}

    def _meant(self, detail: Detail, candidates: list[Any], request: str) -> list[Any]:
        """Of ids that a result listed, those that the request describes.

        "That one" describes none, and means what the list was asked for.
        """
        for index, entry in reversed(list(enumerate(self._history))):
            if isinstance(entry, Outcome) and detail.is_id:
                listed = [each for each in entry.records if each.get(detail.name) in candidates]
                if len(listed) == len(candidates):
                    meant = references.meant(listed, request)
                    if meant == listed and references.THAT_ONE.search(request):
                        asked = open_request(self._history[:index])
                        meant = references.meant(listed, " ".join(asked))
                    return [each[detail.name] for each in meant]
        return candidates
