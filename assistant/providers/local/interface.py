"""What the dialogue needs from a model, and the text and grammars that it speaks in."""

import json
import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Only the worker needs NumPy.
Vectors: TypeAlias = "NDArray[np.floating]"

# Half of what the default model was trained for: each token costs 200 kB of memory to hold.
CONTEXT_WINDOW = 4096
MAX_OUTPUT_TOKENS = 512

# Every grammar ends in this mark, which neither prose nor compact JSON has any use for.
END = "\t"
# It cannot open with a heading, as a quoted passage does.
PROSE = r"/[^\t\s*#][^\t]*/ <|im_end|>"
LINE = r'/ [^\t\n]*[^\s:]/ "\n"'
KEY_WORDS = r'/ [^\t\n]{2,80}/ "\n"'

ASSISTANT = "<|im_start|>assistant\n"
SPECIAL_TOKEN_START = re.compile(r"<(?=\||/?\w+>)")


@dataclass(frozen=True)
class Prompt:
    # The same for many requests, so worth keeping in the cache.
    prefix: str
    rest: str

    @property
    def text(self) -> str:
        return self.prefix + self.rest


class Engine(Protocol):
    def count(self, text: str) -> int:
        """The number of tokens in `text`."""

    def remember(self, prefix: str) -> bool:
        """Keep `prefix` in the cache, and say whether it was there already."""

    def likely(self, text: str) -> dict[str, float]:
        """The likeliest next tokens, with their log probabilities."""

    def write(self, text: str, grammar: str) -> Generator[str, None, None]:
        """Continue `text` token by token, with what `grammar` allows and then `END`."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A row of length 1 for each text. Rows point the same way if the texts mean the same."""


def defuse(text: str) -> str:
    """Break up anything that the tokeniser could read as one of its special tokens."""
    return SPECIAL_TOKEN_START.sub("< ", text).encode(errors="replace").decode()


def line(text: str) -> str:
    return defuse(" ".join(text.split()))


def turn(role: str, text: str) -> str:
    return f"<|im_start|>{role}\n{defuse(text)}<|im_end|>\n"


def json_grammar(schema: dict[str, Any]) -> str:
    layout = {
        "item_separator": ", ",
        "key_separator": ": ",
        "whitespace_flexible": False,
        # Skip keywords that a grammar cannot express; the caller validates in any case.
        "lenient": True,
    }
    return "%json " + json.dumps(schema | {"x-guidance": layout})
