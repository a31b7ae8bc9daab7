"""What changed between two versions of some values, word by word."""

import json
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

# Comparing is quadratic, so longer texts are shown whole: the old one, then the new.
MAX_TOKENS = 2000


@dataclass(frozen=True)
class Piece:
    # "same", "removed" or "added".
    change: str
    text: str


def between(before: dict[str, Any], after: dict[str, Any]) -> dict[str, list[Piece]]:
    names = [name for name in before | after if before.get(name) != after.get(name)]
    return {name: pieces(before.get(name), after.get(name)) for name in names}


def pieces(before: Any, after: Any) -> list[Piece]:
    old, new = _tokens(before), _tokens(after)
    if max(len(old), len(new)) > MAX_TOKENS:
        found = [Piece("removed", "".join(old)), Piece("added", "".join(new))]
    else:
        found = []
        for verb, old_from, old_to, new_from, new_to in SequenceMatcher(a=old, b=new).get_opcodes():
            was, now = "".join(old[old_from:old_to]), "".join(new[new_from:new_to])
            is_same = verb == "equal"
            found += (
                [Piece("same", was)] if is_same else [Piece("removed", was), Piece("added", now)]
            )
    return [piece for piece in found if piece.text]


def _tokens(value: Any) -> list[str]:
    if value is None:
        return []
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    return re.findall(r"\s+|\S+", text)
