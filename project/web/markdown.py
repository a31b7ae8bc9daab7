"""Markdown from a model, at a cost in proportion to its length. What costs more stays text."""

import re
from contextlib import suppress
from typing import Any

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from project.web import markdown_rules

# A step is one look at a line. A reply may take this many for each character, and in all.
STEPS_PER_CHARACTER = 20
MAX_STEPS = 400_000
STEPS_PER_TOKEN = 5
# A reference lets a few characters repeat an address of any length.
LINK_CHARACTERS_PER_CHARACTER = 12
MAX_NESTING = 20
DRAFT_MARK = "<template></template>"

_FENCE_OR_GAP = re.compile(r"(?ms)^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1|\Z)|\n\n(?=\S)")


class _TooCostlyError(Exception):
    pass


class _Indents(list[int]):
    """Every block rule reads a line's indent as it looks at it, so this is where steps count."""

    steps_left = 0

    def __getitem__(self, line: Any) -> Any:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise _TooCostlyError
        return super().__getitem__(line)


class _Blocks(StateBlock):
    def __init__(self, core: StateCore) -> None:
        super().__init__(core.src, core.md, core.env, core.tokens)
        self.sCount = self.indents = _Indents(self.sCount)
        self.indents.steps_left = min(STEPS_PER_CHARACTER * (len(self.src) + 10), MAX_STEPS)
        # How many tokens and lines the finished outermost blocks have.
        self.finished = (0, 0)

    def push(self, ttype: str, tag: str, nesting: Any) -> Token:
        self.indents.steps_left -= STEPS_PER_TOKEN
        token = super().push(ttype, tag, nesting)
        # The parser would drop whatever lies deeper.
        if self.level >= MAX_NESTING:
            raise _TooCostlyError
        return token


def _note_finished(state: Any, line: int, end: int, silent: bool) -> bool:
    if not state.level:
        state.finished = (len(state.tokens), line)
    return False


def _parse_blocks(core: StateCore) -> None:
    state = _Blocks(core)
    with suppress(_TooCostlyError):
        core.md.block.tokenize(state, 0, state.lineMax)
        return
    tokens, lines = state.finished
    rest = core.src.split("\n", lines)[-1]
    core.tokens[tokens:] = [Token("code_block", "code", 0, content=rest)]


def _limit_links(core: StateCore) -> None:
    left = LINK_CHARACTERS_PER_CHARACTER * len(core.src)
    for block in core.tokens:
        for token in block.children or ():
            if token.tag == "a":
                left -= sum(len(str(value)) for value in token.attrs.values())
                token.hidden = left < 0


# No raw HTML, and no images: loading one could carry the conversation to a stranger.
_parser = MarkdownIt("js-default", {"breaks": True, "maxNesting": MAX_NESTING}).disable("image")
_parser.block.ruler.before("table", "note_finished", _note_finished)
_parser.core.ruler.at("block", _parse_blocks)
_parser.core.ruler.push("limit_links", _limit_links)
_parser.use(markdown_rules.plugin)
_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={
        "a": {"target": "_blank"},
        "div": {"class": "table-scroll", "tabindex": "0"},
    },
)


def render(text: str) -> SafeString:
    html = _cleaner.clean(_parser.render(text)) if text else ""
    # It would have an address read backwards, as another.
    return mark_safe(html.replace("\N{RIGHT-TO-LEFT OVERRIDE}", "\ufffd"))  # noqa: S308 (sanitised)


def settled(draft: str) -> int:
    """How much of a draft more text will leave as it is: up to its last gap outside code."""
    return max((gap.end() for gap in _FENCE_OR_GAP.finditer(draft) if not gap[1]), default=0)


def render_draft(draft: str) -> SafeString:
    """With a mark after any settled part, from which a page takes up what follows."""
    end = settled(draft)
    return mark_safe(DRAFT_MARK.join(map(render, filter(None, [draft[:end], draft[end:]]))))  # noqa: S308
