"""Finding a value in text: strictly where that makes it trusted, loosely where it casts doubt."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import Any

from django.utils.functional import cached_property

from project.core.addresses import in_ascii, in_unicode

WORD = re.compile(r"[^\s<>\"“”()\[\],;]+")
PUNCTUATION = "#.:!?¿¡'‘’*`"  # noqa: RUF001
# Anything that a mail program might turn into a link.
LINK = re.compile(r"://|[^\W_][.@][^\W\d_]{2}|\d\.\d+\.\d+\.\d")
NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?", re.ASCII)
# Not a part of something longer, such as ORD-1042 or a date.
GROUPED = r"[1-9]\d{0,2}(?:(?:,\d{3}){1,9}(?:\.\d{1,2})?|(?:\.\d{3}){1,9},\d{1,2})"
AMOUNT = re.compile(rf"(?<![\w.,:/#@-])-?(?:{GROUPED}|\d+(?:[.,]\d{{1,2}})?)(?![\w:/@%-]|[.,]\d)")
# Without "one", which is seldom a number.
IN_WORDS = {
    word: Decimal(number)
    for words in (
        "two three four five six seven eight nine ten",
        "dos tres cuatro cinco seis siete ocho nueve diez",
    )
    for number, word in enumerate(words.split(), start=2)
}
ANY_AMOUNT = re.compile(r"(?<![\d.,])(?<!\w-)\d[\d.,]{0,30}")
# After a number that is no amount and no quantity, as in "within 30 days".
OTHER_UNIT = re.compile(
    r"(?i)[ -]?(%|(business |working )?(day|hour|week|month|year|minute|star)s?\b"
    r"|(día|hora|semana|año|minuto|estrella)s?\b|mes(es)?\b)"
)
# A field that holds an amount and its currency.
MONEY = re.compile(rf"(?:[A-Z]{{3}} ?|[^\w\s-])?({NUMBER.pattern})(?: ?[A-Z]{{3}}| ?[^\w\s])?")
INVISIBLE = re.compile(r"[\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufeff]")
SENTENCE_END = re.compile(r"[.!?]\s|[\n。]")
ASCII_SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())
QUOTED_AROUND = 120
LONGEST_SPELLING = 100


def words(text: str) -> list[str]:
    return [word for found in WORD.findall(text) if (word := found.strip(PUNCTUATION))]


def links(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in words(text) if LINK.search(word)))


def as_id(text: str) -> str:
    return in_unicode(text.strip().lower().removeprefix("#"))


class Sought:
    """One value of a write."""

    def __init__(self, value: Any, *, is_numeric: bool = False, is_exact: bool = False) -> None:
        self.text, self.is_exact = str(value), is_exact
        is_number = is_numeric or type(value) in (int, float) or "." in self.text
        self.number = Decimal(self.text) if is_number and NUMBER.fullmatch(self.text) else None
        self.is_whole_number = type(value) is int

    @cached_property
    def words(self) -> list[str]:
        return words(in_unicode(self.text.lower()))

    @cached_property
    def spellings(self) -> list[str]:
        """Its letters and digits in each spelling and, for an id, its long number alone."""
        bare = _bare(self.text)[:LONGEST_SPELLING]
        if self.number is not None:
            # It may be an id as well as an amount.
            return [bare] if len(bare) >= 4 and "." not in self.text else []
        number = re.fullmatch(r"[^\s\d@.]+(\d{3,})", self.text)
        others = {in_ascii(self.text), in_unicode(self.text)} - {self.text}
        respelt = [_bare(other)[:LONGEST_SPELLING] for other in sorted(others)]
        return [bare, *respelt, *([number[1]] if number else [])] if bare else []


class Message:
    """What the user typed, searched by whole words: bo@x.com is not in jimbo@x.com.evil."""

    def __init__(self, text: str) -> None:
        self.text = in_unicode(text.lower())

    @cached_property
    def words(self) -> list[str]:
        return words(self.text)

    @cached_property
    def amounts(self) -> set[Decimal]:
        spelt = (IN_WORDS[word] for word in self.words if word in IN_WORDS)
        return {*map(_amount, AMOUNT.findall(self.text)), *spelt}

    def has(self, sought: Sought) -> bool:
        if sought.number is not None:
            return sought.number in self.amounts or (
                sought.is_whole_number and sought.text in self.words
            )
        if not (sought.words and all(map(self.text.__contains__, sought.words))):
            return False
        is_spelt_so = not sought.is_exact or as_id(sought.text) in self.text
        return is_spelt_so and f" {' '.join(sought.words)} " in f" {' '.join(self.words)} "


class Passage:
    """What a tool returned. Its writer may have disguised a value, which a model still reads."""

    def __init__(self, text: str) -> None:
        is_plain = text.isascii()
        self.text = text if is_plain else INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
        self.bare = _bare(self.text)

    def may_hold(self, sought: Sought) -> bool:
        """A quick look at a whole result's JSON, which spares parsing most of them."""
        is_hard_to_tell = sought.number is not None or not sought.spellings or "\\" in self.text
        return is_hard_to_tell or any(map(self.bare.__contains__, sought.spellings))

    def quote(self, sought: Sought) -> str:
        """The sentence that mentions the value, or nothing."""
        if not (found := self._find(sought)):
            return ""
        before = self.text[max(0, found.start() - QUOTED_AROUND) : found.start()]
        after = self.text[found.end() : found.end() + QUOTED_AROUND]
        end = SENTENCE_END.search(after)
        return (SENTENCE_END.split(before)[-1] + found[0] + after[: end and end.end()]).strip()

    def _find(self, sought: Sought) -> re.Match[str] | None:
        for spelling in sought.spellings:
            if spelling in self.bare and (found := re.search(_pattern(spelling), self.text)):
                return found
        return None if sought.number is None else self._amounts.get(abs(sought.number))

    @cached_property
    def _amounts(self) -> dict[Decimal, re.Match[str]]:
        numbers = ANY_AMOUNT.finditer(self.text)
        found = (match for match in numbers if not OTHER_UNIT.match(self.text, match.end()))
        return {_amount(match[0].rstrip(".,")): match for match in found}


def _amount(digits: str) -> Decimal:
    """Whichever mark comes last is the decimal one, unless three digits follow it."""
    whole, fraction = digits, ""
    if mark := re.search(r"[.,](\d{1,2}|\d{4,})$", digits):
        whole, fraction = digits[: mark.start()], mark[1]
    return Decimal(f"{re.sub('[.,]', '', whole)}.{fraction}")


def _bare(text: str) -> str:
    if text.isascii():
        return text.encode().translate(None, ASCII_SIGNS).decode().lower()
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text)).lower()


@lru_cache
def _pattern(spelling: str) -> str:
    """A short value must stand as it is. A longer one may be broken up by spaces or signs."""
    gap = r"[\W_]{0,3}" if len(spelling) >= 6 else r"[\W_]?" if not spelling.isdigit() else ""
    edge = r"\d" if any(map(str.isdigit, spelling)) else "[a-z]"
    before, after = (edge if re.match(edge, end) else "(?!)" for end in (spelling[0], spelling[-1]))
    if len(spelling) == LONGEST_SPELLING:
        after = "(?!)"
    return rf"(?i)(?<!{before}){gap.join(map(re.escape, spelling))}(?!{after})"
