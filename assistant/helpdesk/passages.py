"""An article's Markdown, cut into the passages that search returns, and their stems' weights.

Passages and weights are stored: a change here needs a migration that rebuilds them.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from project.core import ranking

# In characters. A section that is longer is cut into several passages.
LENGTH = 1200
MAX_HEADING_LENGTH = 200
TITLE_BOOST, HEADING_BOOST = 4, 4
# In stems. It is fixed, so that no article's weights depend on the others.
TYPICAL_LENGTH = 80
# Questions have these whatever they ask about, the last few after an apostrophe.
FILLER = ranking.STOP_WORDS | {
    *("get", "how", "should", "want", "d", "ll", "m", "re", "t", "ve"),
    *("como", "cual", "cuando", "donde", "hago", "hay", "puede", "puedo", "quiero", "si", "tengo"),
}
LINK_ADDRESS = re.compile(r"\]\([^()\s]*\)")
# It names what another page answers.
LINK_LINE = re.compile(r"(?m)^[ \t]*(?:[-*+] +|\d+[.)] +)?\[[^\]\n]*\]\([^()\n]*\)[ \t]*$")
CONTENTS_ITEM = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+\[[^\]]*\]\(#[^)]*\)\s*)?")
# A line in bold, as a list of questions often has in place of headings.
BOLD_LINE = re.compile(r"\*\*([^*\n]{1,200})\*\*")
BOLD_LEVEL = 7

_parser = MarkdownIt("js-default").disable("inline")


@dataclass(frozen=True)
class Excerpt:
    headings: tuple[str, ...]
    text: str
    weights: dict[str, float]


def excerpts(title: str, body: str) -> Iterator[Excerpt]:
    spanish = ranking.is_spanish(ranking.words(f"{title} {body}"))

    def stems(text: str) -> list[str]:
        words = ranking.words(text)
        return [ranking.stem(word, spanish=spanish) for word in words if word not in FILLER]

    found = [(above, text) for above, blocks in _sections(body) for text in _cut(blocks)]
    # An article of nothing but headings, or a contents list, can still be found.
    for headings, text in found or [((), body[:LENGTH])]:
        named = stems(title) * TITLE_BOOST + stems(" ".join(headings)) * HEADING_BOOST
        counts = Counter(named + stems(own_words(text)))
        length = counts.total() / TYPICAL_LENGTH
        yield Excerpt(headings, text, {s: ranking.weight(n, length) for s, n in counts.items()})


def own_words(text: str) -> str:
    return LINK_ADDRESS.sub("]", LINK_LINE.sub("", text))


def packed(
    pieces: Iterable[str], limit: int, *, joiner: str, size: Callable[[str], int] = len
) -> Iterator[str]:
    """The pieces in order, as many together as fit in the limit."""
    held: list[str] = []
    room = limit
    for piece in pieces:
        if held and size(piece) > room:
            yield joiner.join(held)
            held, room = [], limit
        held.append(piece)
        room -= size(piece + joiner)
    if held:
        yield joiner.join(held)


def _sections(body: str) -> Iterator[tuple[tuple[str, ...], list[list[str]]]]:
    """Each run of blocks, a block being in one or more pieces, and the headings above it."""
    lines = re.split(r"\r\n?|\n", body)
    above: dict[int, str] = {}
    blocks: list[list[str]] = []
    nodes = SyntaxTreeNode(_parser.parse(body)).children
    for node in nodes:
        own = lines[slice(*node.map or (0, 0))]
        if heading := _heading(node, is_last=node is nodes[-1]):
            level, text = heading
            # A heading with nothing under it may be the answer itself.
            if above and not blocks and level <= max(above):
                blocks = [[above[max(above)]]]
            yield tuple(above.values()), blocks
            above = {n: outer for n, outer in above.items() if n < level} | {level: text}
            blocks = []
        elif all(map(CONTENTS_ITEM.fullmatch, own)):
            # With the line that introduces it, such as "On this page:".
            if blocks and len(blocks[-1][0]) < 40 and blocks[-1][0].endswith(":"):
                blocks.pop()
        elif node.type != "hr":
            blocks.append(_pieces(own, is_table=node.type == "table"))
    yield tuple(above.values()), blocks or [[text] for text in above.values()][-1:]


def _heading(node: SyntaxTreeNode, *, is_last: bool) -> tuple[int, str] | None:
    text = node.children[0].content if node.type in ("heading", "paragraph") else ""
    if node.type == "heading" and len(text) <= MAX_HEADING_LENGTH:
        return int(node.tag[1]), text
    bold = BOLD_LINE.fullmatch(text)
    return (BOLD_LEVEL, bold[1]) if bold and not is_last else None


def _pieces(lines: list[str], *, is_table: bool) -> list[str]:
    """A block, whole if it fits. Each piece of a table has the header."""
    if not is_table:
        return list(packed(_wrapped("\n".join(lines).strip("\n").split("\n")), LENGTH, joiner="\n"))
    # Columns that are padded to line up would spend the room on spaces.
    names, rule, *rows = (re.sub(r"([ -])\1{3,}", r"\1\1\1", line) for line in lines)
    header = f"{names}\n{rule}"[:LENGTH]
    groups = packed(_wrapped(rows), max(LENGTH - len(header) - 1, LENGTH // 2), joiner="\n")
    return [f"{header}\n{group}" for group in groups] or [header]


def _wrapped(lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield from textwrap.wrap(line, LENGTH) if len(line) > LENGTH else [line]


def _cut(blocks: list[list[str]]) -> Iterator[str]:
    """What follows a block that had to be cut starts a passage of its own."""
    run: list[str] = []
    for pieces in blocks:
        run += pieces
        if len(pieces) > 1:
            yield from packed(run, LENGTH, joiner="\n\n")
            run = []
    yield from packed(run, LENGTH, joiner="\n\n")
