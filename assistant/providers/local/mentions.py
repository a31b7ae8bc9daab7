"""The values that a conversation offers for the details of its tools."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from assistant.providers.base import ModelTurn, ToolSpec, UserTurn
from assistant.providers.local import references
from assistant.providers.local.details import Detail, details_of
from assistant.providers.local.figures import CURRENCY, NUMBER
from assistant.providers.local.history import (
    Entry,
    Outcome,
    exchange_before,
    up_to_previous_message,
)
from assistant.providers.local.wording import HOW_MUCH, as_text, in_every_language

# Four digits or more, but no year.
LONG_NUMBER = r"#?(?!(?:19|20)\d\d\b)(\d{4,})\b"
# "Where is 1042" names a record. "Error 1042", "for 2026" and "for 1042 euros" do not.
BARE_ID = re.compile(
    r"(?:^|\b(?:is|s|wheres|was|has|did|for|of|on|about|with|said|says|and|check|track|refund"
    rf"|(?:el|del|la|mi)(?: [a-z]+)?|de|es|est[aá]|y) ){LONG_NUMBER}"
    rf"(?! ?(?:{CURRENCY}|[a-z]{{3,}}s\b(?<!status)))",
    re.IGNORECASE,
)
ID_LIST = re.compile(rf"{LONG_NUMBER}(?:(?:,|,? (?:and|or|y|o|&)(?: \w+)?) {LONG_NUMBER})+")
# "My other lamp" is in another record. "Another size" is not, so those words need a record's name.
THE_OTHER = r"\b(my|the|mis?|el|del|la) (other|otr[oa]s?)\b(?! (day|d[ií]a))"
ANOTHER = r"\b(another|different|otr[oa]) (\w+ )?"
ANY_RECORD = ("one", "number", "purchase", "parcel", "package", "número", "compra", "paquete")
# A shorter message cannot hold a pasted text.
MIN_PASTED_CHARACTERS = 40
# A line that ends in a figure. A letter has many lines too, but few of these.
ROW = re.compile(rf"\s\W?\d([\d.,]*\d)? ?({CURRENCY})?\s*$", re.IGNORECASE)
USUAL_PASTED_ROWS = 3
MAX_CANDIDATES = 20


def open_request(history: Sequence[Entry]) -> list[str]:
    """The user's last message, after any earlier ones that were answered with only a question."""
    messages: list[str] = []
    question = ""
    for entry in reversed(history):
        if isinstance(entry, UserTurn):
            messages.insert(0, entry.text)
            question = ""
        elif isinstance(entry, Outcome):
            # Only a lookup that did not say how much "all of it" is leaves its request open.
            if question not in (wording.say(HOW_MUCH) for wording in in_every_language()):
                break
        elif not (question := entry.text.rstrip()).endswith("?"):
            break
    return messages[-3:]


def values_of(key: str, value: Any) -> Iterator[Any]:
    """Every id under `key`, however deep in `value`."""
    if isinstance(value, dict):
        if type(value.get(key)) in (str, int):
            yield value[key]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from values_of(key, item)


def _wants_another(message: str, detail: Detail) -> bool:
    # "ID del pedido" ends in the record's name.
    names = [wording.field(detail.name).rpartition(" ")[2] for wording in in_every_language()]
    # What has no name, as an address has none, may be meant by any word.
    record = "|".join(map(re.escape, [*ANY_RECORD, detail.noun, *names])) if detail.noun else ""
    return bool(
        re.search(rf"{THE_OTHER}|\bon (a )?{ANOTHER}|{ANOTHER}({record})\b", message, re.IGNORECASE)
    )


def _lacking(tool: ToolSpec, values: dict[str, list[Any]]) -> list[Detail]:
    """Required details with no candidate, or with only one that another would take too.

    Where there is money at stake, also those with several: the model would have to guess.
    """
    details = details_of(tool)
    required = [each for each in details if each.required]
    found = [list(map(str, values[each.name])) for each in required]
    strict = any(each.money for each in details)
    return [
        detail
        for detail, texts in zip(required, found, strict=True)
        if not texts or (found.count(texts) > 1 if len(texts) == 1 else strict)
    ]


class Mentions:
    """`asked` is the messages of the request in hand, by default all that are open."""

    def __init__(
        self, history: Sequence[Entry], tools: Sequence[ToolSpec], asked: Sequence[str] = ()
    ) -> None:
        self._history = history
        self.asked = list(asked) or open_request(history)
        self._values: dict[str, dict[str, list[Any]]] = {}
        details = [each for tool in tools for each in details_of(tool)]
        self._tools = tools
        self._ids = [each for each in details if each.identifies and not each.numeric]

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

    def each_named(self, detail: Detail) -> list[Any]:
        """The ids that the message in hand asks about: "LN-3, LN-4", or "1031 and 1055"."""
        text = self.asked[-1]
        listed = " ".join(found[0] for found in ID_LIST.finditer(text))
        return list(dict.fromkeys(self.surely(text, detail) + self.within(listed, detail)))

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

    def candidates(self, detail: Detail, taken: Sequence[str] = ()) -> list[Any]:
        """The values at the latest place that has any but those `taken` for something else."""
        for text in reversed(self.asked):
            sure = self.surely(text, detail) if detail.identifies else []
            free = [value for value in self.within(text, detail) if str(value) not in taken]
            if found := sure or free:
                # A passing number does not displace an id that was just quoted.
                return sure or self._quoted(detail) or found
        # An old amount or message is about something else.
        if not (detail.identifies and detail.required):
            return []
        return self._quoted(detail) or self.recalled(detail)

    def recalled(self, detail: Detail) -> list[Any]:
        """The latest values from before the message in hand, unless that wants "my other" one."""
        if self.asked and _wants_another(self.asked[-1], detail):
            return []
        found: list[Any] = []
        for entry in reversed(self._history[:-1]):
            if isinstance(entry, Outcome):
                # Only the user names a destination: an address in a result may have been planted.
                if not detail.is_destination:
                    found += values_of(detail.name, entry.value)
            # Results that came together are equally recent, so all of them have been read by now.
            elif found:
                break
            elif isinstance(entry, UserTurn):
                found = (self.surely if detail.numeric else self.within)(entry.text, detail)
                if found:
                    break
        return list(dict.fromkeys(found))[:MAX_CANDIDATES]

    def _quoted(self, detail: Detail) -> list[Any]:
        """Of the records that the last result listed, the id of the one whose title was given."""
        match exchange_before(self._history):
            case [*_, Outcome() as outcome, ModelTurn(text=said)] if (
                detail.identifies and detail.numeric
            ):
                for each in outcome.records:
                    if f"**{as_text(str(each.get('title')))}**" in said:
                        return list(values_of(detail.name, each))
        return []

    def values(self, tool: ToolSpec) -> dict[str, list[Any]]:
        if tool.name not in self._values:
            self._values[tool.name] = self._values_for(tool)
        return self._values[tool.name]

    def _values_for(self, tool: ToolSpec) -> dict[str, list[Any]]:
        """Each detail's candidates. A number that is known to be an id is no amount."""
        details = details_of(tool)
        found = {each.name: self.candidates(each) for each in details}
        amounts = [each for each in details if each.numeric and not each.identifies]
        taken: list[str] = []
        for detail in (each for each in details if each.identifies and each.required and amounts):
            if ids := self._settled(detail, tool):
                found[detail.name] = ids
                taken += [*map(str, ids), *self._listed_with(ids)]
                found |= {each.name: self.candidates(each, taken) for each in amounts}
        return found

    def _listed_with(self, ids: list[Any]) -> Iterator[str]:
        """After "1031 or 1042" and the answer "1031", the other number is still an id."""
        for text in self.asked[:-1]:
            numbers = re.findall(LONG_NUMBER, text)
            if {str(each).lstrip("#") for each in ids}.intersection(numbers):
                yield from numbers

    def _settled(self, detail: Detail, tool: ToolSpec) -> list[Any]:
        """An id that is named as one, or is the answer to our question, or was known before."""
        *earlier, last = self.asked or [""]
        if sure := self.surely(last, detail):
            return sure
        if not earlier:
            found = self.within(last, detail)
            if any(re.fullmatch(LONG_NUMBER, str(each)) for each in found):
                return [each for each in found if str(each) in BARE_ID.findall(last)]
            return self.recalled(detail)
        known = Mentions(up_to_previous_message(self._history), self._tools, earlier).values(tool)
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
                rows = [line for line in text.splitlines() if ROW.search(line)]
                points += 2 * (len(rows) >= USUAL_PASTED_ROWS)
            elif (
                detail.required
                and detail.exact(text)
                and not (detail.numeric and detail.identifies)
            ):
                points += 1 if detail.numeric else 2
            elif detail.required:
                points += bool(self._named(text, detail))
        return points

    def meant(self, detail: Detail, candidates: list[Any]) -> list[Any]:
        """Of ids that a result listed, those that the request describes.

        "That one" describes none, and means what the list was asked for.
        """
        request = " ".join(self.asked)
        for index, entry in reversed(list(enumerate(self._history))):
            if isinstance(entry, Outcome) and detail.identifies:
                listed = [each for each in entry.records if each.get(detail.name) in candidates]
                if len(listed) == len(candidates):
                    meant = references.meant(listed, request)
                    if meant == listed and references.THAT_ONE.search(request):
                        asked = open_request(self._history[:index])
                        meant = references.meant(listed, " ".join(asked))
                    return [each[detail.name] for each in meant]
        return candidates
