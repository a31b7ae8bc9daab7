"""Showing text that somebody else wrote, with nothing hidden."""

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from project.core.paths import Path, leaves
from project.web.localisation import wording

NOT_PLAIN_ASCII = re.compile(r"\r(?!\n)|[^\t\n\r -~]")
# Controls, format characters, surrogates, private use, and line and paragraph separators.
INVISIBLE_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Joiners, fillers, blanks and variation selectors that Unicode files under other categories.
DRAWS_NOTHING = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200a\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# Many everyday emoji are several pictures with this joiner between them.
PICTURE = r"\u2600-\u27bf\U0001f300-\U0001faff"
JOINS_EMOJI = re.compile(rf"(?:(?<=[{PICTURE}])|(?<=[{PICTURE}]\ufe0f))\u200d[{PICTURE}]")
ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?")
# A value under such a name may only look like a date.
IDENTIFIER = re.compile(r"(^|_)(id|number|code|sku|reference|version)s?$|[a-z]Ids?$")
# Comparing takes quadratic time, so longer texts are shown whole, one after the other.
MAX_COMPARED_WORDS = 600


def reveal(value: object) -> SafeString:
    """Escape text, and show each invisible or direction-changing character as its code."""
    return mark_safe(NOT_PLAIN_ASCII.sub(_revealed, escape(str(value))))  # noqa: S308 (escaped)


def readable(value: Any) -> str:
    """A JSON value as text: a string as it is, anything else as indented JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def text_of(value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return "" if value in (None, [], {}) else readable(value)


def localised(value: Any, name: str = "") -> Any:
    """A result or facts, with dates and fixed words as the reader has them. Never for arguments."""
    if isinstance(value, dict):
        return {key: localised(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [localised(item, name) for item in value]
    if not isinstance(value, str):
        return value
    if ISO_MOMENT.fullmatch(value) and not IDENTIFIER.search(name):
        with suppress(ValueError, OverflowError):
            return _written(value)
    if name.lower().endswith("status"):
        return wording("status", value.lower(), value)
    return wording(f"value of {name}", value, value)


def _written(iso: str) -> str:
    moment = datetime.fromisoformat(iso)
    if ":" not in iso:
        return date_format(moment.date())
    if timezone.is_naive(moment):
        return date_format(moment, "DATETIME_FORMAT")
    # The zone is named, since a flight's or a delivery's may not be the reader's.
    local = timezone.localtime(moment)
    return f"{date_format(local, 'DATETIME_FORMAT')} ({timezone.get_current_timezone_name()})"


def changes(before: dict[str, Any], after: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The label, old text and new text of each value that differs, however deep it lies."""
    old, new = (dict(leaves(version)) if version else {} for version in (before, after))
    pairs = ((path, text_of(old.get(path)), text_of(new.get(path))) for path in old | new)
    return [(path_label(path), was, now) for path, was, now in pairs if was != now]


def difference(before: Any, after: Any) -> SafeString:
    """Two JSON values as one text, with the words that changed in <del> and <ins>."""
    old, new = (re.findall(r"\S+ *|\s+", "" if v is None else readable(v)) for v in (before, after))
    steps: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= MAX_COMPARED_WORDS:
        steps = SequenceMatcher(None, old, new).get_opcodes()
    html = SafeString()
    for step, old_start, old_end, new_start, new_end in steps:
        removed, added = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        if step == "equal":
            html += reveal(added)
            continue
        for tag, text in [("del", removed), ("ins", added)]:
            if text:
                html += format_html("<{0}>{1}</{0}>", tag, reveal(text))
    return html


def path_label(path: Path) -> str:
    return " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ".join(
        str(key + 1) if isinstance(key, int) else label(key) for key in path
    )


def label(name: str) -> str:
    if re.search(r"\d{3}", name):
        # An id, not a field's name.
        return name
    words = re.sub(r"\b(id|url)(?=s?\b)", lambda match: match[0].upper(), name.replace("_", " "))
    return str(capfirst(wording("field", name, words)))


def _revealed(match: re.Match[str]) -> str:
    character, before = match[0], match.string[match.start() - 1 : match.start()]
    # This selector after a symbol only asks for its emoji form.
    if character == "\ufe0f" and before and unicodedata.category(before) == "So":
        return character
    if JOINS_EMOJI.match(match.string, match.start()):
        return character
    if unicodedata.category(character) in INVISIBLE_CATEGORIES or DRAWS_NOTHING.match(character):
        name = unicodedata.name(character, "")
        return f'<span class="revealed" title="{name}">U+{ord(character):04X}</span>'
    return character
