"""Where Markdown as models write it, and as people can trust it, goes beyond CommonMark."""

import re
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

_LINK_START = r"(?<![a-zA-Z0-9@./-])(?i:https?://|www\.)(?=\w)"
_CJK = r"\u3040-\u9fff\uac00-\ud7af"
_IN_LINK = rf"[^\s<>\"`*\[\]()«»\u2013-\u206f\u3000-\u303f\uff00-\uffef{_CJK}]"
# No space parts Chinese or Japanese from a link, so it belongs only where a part of one begins,
# or in a host: its first two labels, and any other that more of the address follows.
_CJK_IN_LINK = (
    rf"(?:(?<=://)|(?<=[wW]{{3}}\.))(?!(?i:www)\.)[a-zA-Z0-9\u3005{_CJK}-]+\.(?=\w)[{_CJK}]*"
    rf"|(?<=\.)[{_CJK}]+(?=[./:][a-zA-Z0-9])|(?<=[/=#_])[{_CJK}]+"
)
_BARE_LINK = re.compile(rf"{_LINK_START}(?:{_CJK_IN_LINK}|{_IN_LINK}|\({_IN_LINK}*\))+")
# As a browser reads it: any number of slashes, and a user's name up to the last @.
_DESTINATION = re.compile(r"(?i)(?:https?:/*|//+)(?:[^/?#]*@)?([^/?#]*)|(?:mailto:)?(.*)")
_MORE_OF_A_HOST = re.compile(r"[.@-]?[a-zA-Z0-9]")
_BREAK = re.compile(r"(?i)<br ?/?>")


def plugin(parser: MarkdownIt) -> None:
    inline = parser.inline
    inline.terminator_re = re.compile(f"{inline.terminator_re.pattern}|{_LINK_START}")
    inline.ruler.after("text", "bare_link", _bare_link)
    inline.ruler.at("emphasis", _emphasis)
    parser.core.ruler.after("inline", "break_in_cells", _break_in_cells)
    parser.core.ruler.push("show_destinations", _show_destinations)
    # A wide table scrolls in a box of its own.
    parser.add_render_rule("table_open", lambda *_: "<div><table>\n")
    parser.add_render_rule("table_close", lambda *_: "</table></div>\n")


def _bare_link(state: StateInline, silent: bool) -> bool:
    # Silence means a search for the end of another link's text.
    if silent or state.linkLevel:
        return False
    if not (found := _BARE_LINK.match(state.src, state.pos, state.posMax)):
        return False
    text = found[0].rstrip(".,:;!?'_~\\")
    address = text if text[0] in "hH" else f"https://{text}"
    state.push("link_open", "a", 1).attrs = {"href": state.md.normalizeLink(address)}
    state.push("text", "", 0).content = text
    state.push("link_close", "a", -1)
    state.pos += len(text)
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space outside asterisks that have punctuation inside. CJK has none."""
    start = state.pos
    if state.src[start] not in "*_" or not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos] if state.pos < state.posMax else " "
    if state.src[start] == "*" and {*map(east_asian_width, before + after)} & {"W", "F", "H"}:
        for delimiter in state.delimiters[start - state.pos :]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _break_in_cells(core: StateCore) -> None:
    """A cell has no other way to start a line."""
    for opening, block in zip(core.tokens, core.tokens[1:], strict=False):
        if opening.tag in ("td", "th") and block.children:
            tokens = []
            for token in block.children:
                tokens.append(token)
                if token.type == "text":
                    token.content, *lines = _BREAK.split(token.content)
                    for line in lines:
                        tokens += [Token("hardbreak", "br", 0), Token("text", "", 0, content=line)]
            block.children = tokens


def _show_destinations(core: StateCore) -> None:
    """After each link comes its host, in ASCII, unless its text is plainly an address there."""
    for block in core.tokens:
        tokens: list[Token] = []
        opened = []
        children = block.children or []
        for index, token in enumerate(children, start=1):
            tokens.append(token)
            if token.type == "link_open":
                opened.append(len(tokens) - 1)
            elif token.type == "link_close":
                link, *words = tokens[opened.pop() :]
                place = "".join(_DESTINATION.findall(str(link.attrs["href"]))[0])
                text = "".join(word.content for word in words)
                after = "".join(other.content[:2] for other in children[index : index + 3])
                is_plain = _names(text, place) and not _MORE_OF_A_HOST.match(after)
                if place and not link.hidden and not is_plain:
                    tokens.append(Token("text", "", 0, content=f" ({place})"))
        block.children = tokens


def _names(text: str, place: str) -> bool:
    # Not by lower(), which makes a "k" of the Kelvin sign.
    start = re.sub(r"(?i)^(https?://|mailto:)|[/?#]\S*", "", text)
    # What follows the host could be padding, and then another address.
    is_one_address = text.count("://") <= 1 and all(c.isascii() or c.isalnum() for c in text)
    return text == place or (is_one_address and start.isascii() and start.lower() == place.lower())
