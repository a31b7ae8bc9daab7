"""Text as stems, and the two halves of BM25, whose product scores a stem in a document.

This needs no Django, so the local model's process can use it too. Articles store their stems and
weights: a change here needs a migration that rebuilds them.
"""

import math
import re
import unicodedata
from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import pairwise

import snowballstemmer

# BM25's usual constants.
SATURATION, LENGTH_EFFECT = 1.2, 0.75
MAX_STEM_LENGTH = 40
ENGLISH_STOP_WORDS = frozenset(
    """a about am an and any are as at be been but by can could did do does for from had has have i
    if in is it its me my of on or our please s so that the their there they this to us was we were
    what when where which who why will with would you your""".split()  # noqa: SIM905
)
SPANISH_STOP_WORDS = frozenset(
    "al con de del el en es esta este la las lo los mi mis para por que se su un una y ya".split()  # noqa: SIM905
)
STOP_WORDS = ENGLISH_STOP_WORDS | SPANISH_STOP_WORDS
# Chinese and Japanese words that carry no meaning. They part the words around them.
UNSPACED_STOP_WORDS = re.compile(
    "为什么|什么|怎么样|怎么办|怎么|怎样|如何|可以|请问|我们|[的了吗呢吧我你您是]"
    "|について|ください|どうすれば|[でま]すか?|ません|でき[るな]?|した[いら]?|する|して"
)
HAN, KATAKANA, HIRAGANA = "\u3005\u3400-\u9fff", "\u30a1-\u30fa\u30fc", "\u3041-\u3096"
UNSPACED = HAN + KATAKANA + HIRAGANA
WORD = re.compile(rf"([{HAN}]+)|([{KATAKANA}]+|[{HIRAGANA}]+)|([^\W_{UNSPACED}]+)")


def stems(text: str, *, ignoring: Container[str] = ()) -> list[str]:
    """Of the words that carry meaning, taken for English."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS and word not in ignoring]


def words(text: str) -> list[str]:
    """And numbers, without case or accents. With no spaces to go by, each pair of characters."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    plain = UNSPACED_STOP_WORDS.sub(" ", unicodedata.normalize("NFC", plain))
    found = []
    for han, kana, word in WORD.findall(plain):
        # One Chinese character is often a word. One kana is not.
        found += [word] if word else [*han, *map("".join, pairwise(han or kana))]
    return found


def is_spanish(found: Sequence[str]) -> bool:
    spanish = sum(word in SPANISH_STOP_WORDS for word in found)
    # Both languages have these.
    return spanish > sum(word in ENGLISH_STOP_WORDS and word not in ("a", "me") for word in found)


@lru_cache(maxsize=50_000)
def stem(word: str, *, spanish: bool = False) -> str:
    # A stemmer keeps state, so threads cannot share one.
    stemmer = snowballstemmer.stemmer("spanish" if spanish else "english")
    root = str(stemmer.stemWord(word[:MAX_STEM_LENGTH]))
    if not spanish:
        return root
    # Stress changes a verb's vowel: devolver, devuelvo. The mark keeps the languages apart.
    return "~" + re.sub("(?<![qg])ue", "o", root).replace("ie", "e")[: MAX_STEM_LENGTH - 1]


def rarity(holders: int, documents: int) -> float:
    return math.log((documents + 1) / (holders + 0.5))


def weight(count: int, relative_length: float) -> float:
    """How much a document is about a stem that it has `count` times, from 0 to 1."""
    return count / (count + SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * relative_length))
