"""Text as the stems that search compares."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

import snowballstemmer

MAX_STEM_LENGTH = 40
TITLE_BOOST = 4
# BM25's usual constants. The typical length is fixed, so that no article's weights depend on
# the others.
SATURATION, LENGTH_PENALTY, TYPICAL_LENGTH = 1.2, 0.75, 150

STOP_WORDS = re.compile(
    "a|about|am|an|and|any|are|as|at|be|been|but|by|can|could|d|did|do|does|for|from|get|had|has"
    "|have|how|i|if|in|is|it|its|ll|m|me|my|of|on|or|our|please|re|s|should|so|t|that|the|their"
    "|there|they|this|to|us|ve|was|we|were|what|when|where|which|who|why|will|with|would|you|your"
)


def stems(text: str) -> list[str]:
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    found = re.findall(r"[^\W_]+", unaccented)
    return [_stem(word[:MAX_STEM_LENGTH]) for word in found if not STOP_WORDS.fullmatch(word)]


def weights(title: str, body: str) -> dict[str, float]:
    """How much the article is about each of its stems: the article's half of BM25."""
    counts = Counter(stems(title) * TITLE_BOOST + stems(body))
    damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * counts.total() / TYPICAL_LENGTH)
    return {stem: count * (SATURATION + 1) / (count + damping) for stem, count in counts.items()}


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
