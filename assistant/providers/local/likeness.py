"""Which of several sets of examples a message is like, in meaning and in spelling."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from zlib import crc32

import numpy as np

from assistant.providers.local.interface import Vectors
from project.core.ranking import words

Embed = Callable[[Sequence[str]], Vectors]

ADDRESS = re.compile(r"[\w.+'-]+@[\w.-]*\w")
CODE = re.compile(r"#?\b[A-Za-z]{2,}-\d+\b|#\d+|(?<![\w.,$€£])\d{4,}\b(?![.,]\d)")
MAX_TEXT = 600
SPELLING_SIZE = 4096
# How fast likeness of meaning falls away, its share beside spelling, and the smoothing.
SHARPNESS, MEANING, RIDGE = 2.0, 0.5, 0.2


@cache
def shipped() -> dict[str, dict[str, list[str]]]:
    """The examples by language, then by the name of a tool or a kind of message."""
    return {
        file.stem: {
            name: text.splitlines() for name, text in tomllib.loads(file.read_text("utf-8")).items()
        }
        for file in sorted(Path(__file__).with_name("examples").glob("*.toml"))
    }


def examples_of(name: str) -> list[str]:
    return [text for language in shipped().values() for text in language.get(name, ())]


def languages_of(text: str) -> list[str]:
    """Those whose examples have the most of its words."""
    said = words(" ".join(word for word in text.split() if not re.search(r"[\d@]", word)))
    known = {code: sum(word in _vocabulary(code) for word in said) for code in shipped()}
    return [code for code, count in known.items() if count == max(known.values())]


@cache
def _vocabulary(language: str) -> set[str]:
    return {word for texts in shipped()[language].values() for word in words(" ".join(texts))}


def is_bare_request(text: str) -> bool:
    """ "I want to complain" has no word that says about what."""
    return _bare_words().issuperset(words(_in_general(text)))


@cache
def _bare_words() -> set[str]:
    return {*words(" ".join(examples_of("_bare_request")))}


def likeness(embed: Embed, text: str, examples: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """For each set, about 1 if `text` could be one of it and about 0 if not."""
    sets = tuple(tuple(texts) for texts in examples.values())
    known, weights = _fitted(embed, sets)
    scores = _kernel(_described(embed, [text]), known)[0] @ weights
    return dict(zip(examples, scores.tolist(), strict=True))


def kind_of(embed: Embed, text: str, *kinds: str) -> dict[str, float]:
    return likeness(embed, text, {kind: examples_of(kind) for kind in kinds})


@lru_cache(maxsize=8)
def _fitted(
    embed: Embed, sets: tuple[tuple[str, ...], ...]
) -> tuple[tuple[Vectors, Vectors], Vectors]:
    """Kernel ridge regression, which is one equation to solve."""
    known = _described(embed, [text for texts in sets for text in texts])
    members = np.repeat(np.eye(len(sets)), [len(texts) for texts in sets], axis=0)
    return known, np.linalg.solve(_kernel(known, known) + RIDGE * np.eye(len(members)), members)


def _described(embed: Embed, texts: Sequence[str]) -> tuple[Vectors, Vectors]:
    general = list(map(_in_general, texts))
    return embed(general), np.array(list(map(spelling, general)))


def _kernel(these: tuple[Vectors, Vectors], those: tuple[Vectors, Vectors]) -> Vectors:
    meaning, spelt = (one @ other.T for one, other in zip(these, those, strict=True))
    alike: Vectors = MEANING * np.exp(SHARPNESS * (meaning - 1)) + (1 - MEANING) * spelt
    return alike


@lru_cache(maxsize=4096)
def _in_general(text: str) -> str:
    """Which id or address it has says nothing of what is wanted."""
    return CODE.sub("#1", ADDRESS.sub("a@b.c", " ".join(text[:MAX_TEXT].split()))).lower()


@lru_cache(maxsize=2048)
def spelling(text: str) -> Vectors:
    """Its runs of four letters and its words. A typo spoils few, where it spoils the meaning."""
    found = words(text)
    spaced = f" {' '.join(found)} "
    pieces = [spaced[at : at + 4] for at in range(len(spaced) - 3)] + found + [" "]
    vector = np.zeros(SPELLING_SIZE, np.float32)
    vector[[crc32(piece.encode(errors="replace")) % SPELLING_SIZE for piece in pieces]] = 1
    return vector / np.linalg.norm(vector)
