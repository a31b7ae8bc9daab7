"""Arguments that must be copied from the conversation, never made up: ids, addresses, numbers,
and text that the user pasted.
"""

import re
from dataclasses import dataclass
from typing import Any

from assistant.providers.base import ToolSpec
from assistant.providers.local.figures import PRICE, numbers, sums

WORD = re.compile(r"(?<![\w.+%-])[\w.+%-]+'[\w.+%-]+@[\w.-]*\w|#?\w(?:[\w.+@/:%=&?#-]*\w)?")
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
DESCRIBED_RESULT = re.compile(r"(^|[.,] )from (an?|the) (\w+ ){0,2}results?\b", re.IGNORECASE)
DESCRIBED_MONEY = re.compile(r"^amount\b|_amount\b|currency|money", re.IGNORECASE)
MAY_BE_NULL = ("const", "default")


@dataclass(frozen=True)
class Detail:
    name: str
    schema: dict[str, Any]
    required: bool

    @property
    def numeric(self) -> bool:
        kind = self.schema.get("type")
        is_sum_as_text = kind == "string" and self.name.split("_")[-1] == "amount"
        return kind in ("number", "integer") or is_sum_as_text

    @property
    def money(self) -> bool:
        described = f"{self.name} {self.schema.get('description', '')}"
        return self.numeric and not self.identifies and bool(DESCRIBED_MONEY.search(described))

    @property
    def identifies(self) -> bool:
        """An id, a code or an address."""
        return self.named_like_an_id if self.numeric else not self.pasted

    @property
    def from_a_result(self) -> bool:
        return self.identifies and bool(DESCRIBED_RESULT.search(self.schema.get("description", "")))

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


def properties_of(tool: ToolSpec) -> dict[str, dict[str, Any]]:
    """Without keywords that a null leaves unsaid. A schema may also be a plain `true`."""
    return {
        name: {key: each for key, each in schema.items() if each is not None or key in MAY_BE_NULL}
        if isinstance(schema, dict)
        else {}
        for name, schema in tool.parameters.get("properties", {}).items()
    }


def details_of(tool: ToolSpec) -> list[Detail]:
    required = tool.parameters.get("required", ())
    found = (
        Detail(name, _plain(each), name in required) for name, each in properties_of(tool).items()
    )
    return [detail for detail in found if detail.copied]


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Of a choice of types, as for an optional or a decimal, the first that is not null."""
    match schema:
        case {"anyOf": [*choices]}:
            typed = (each for each in choices if isinstance(each, dict))
            return schema | next((each for each in typed if each.get("type") != "null"), {})
        case {"type": [*names]}:
            return schema | {"type": next((name for name in names if name != "null"), "null")}
    return schema
