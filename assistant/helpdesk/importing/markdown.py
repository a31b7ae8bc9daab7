"""A Markdown or MDX file's front matter, and its text without what only a site's builder reads."""

import re
import textwrap
import tomllib
from typing import Any

import yaml
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from assistant.helpdesk.importing import html
from assistant.helpdesk.importing.batch import UnreadableError

# Text may open with a rule too, so YAML must start as a mapping does.
YAML = re.compile(
    r"""(?s)---\n((?:#[^\n]*\n|\n)*(?:["']?\w[\w -]*["']?:.*?\n)??)(?:---|\.\.\.)(?:\n|$)"""
)
TOML = re.compile(r"(?s)\+\+\+\n(.*?\n)??\+\+\+(?:\n|$)")

CODE = r"(?P<code>^[ \t]*(?P<fence>`{3,}|~{3,})(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)|`[^`\n]+`)"
# Hugo's shortcodes, Liquid's comments and tags, and Kramdown's attributes.
TEMPLATE_TAGS = re.compile(
    rf"(?m){CODE}|\{{\{{[<%][^{{}}]*[%>]\}}\}}"
    r"|\{%-? *comment *-?%\}(?s:.*?)(?:\{%-? *endcomment *-?%\}|\Z)|\{%[^{}]*%\}|\{:[^{}\n]*\}"
)
# Comments, a heading's id, and tags that only style a few words.
UNSEEN = re.compile(
    rf"(?m){CODE}|<!--(?s:.*?)(?:-->|\Z)| \{{ ?#[\w-]+ ?\}}$"
    r"|</?(?:kbd|span|b|i|u|em|strong|small|mark|img)(?: [^<>]*=[^<>]*)?/?>"
)
ATTRIBUTES = r"""(?:[^<>"'{}]|"[^"]*"|'[^']*'|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*+"""
JSX = re.compile(
    rf"(?m){CODE}|^(?:import|export) .*(?:\n.+)*|\{{/\*(?s:.*?)(?:\*/\}}|\Z)"
    rf"|</?(?:[A-Z][\w.]*+(?P<attributes>{ATTRIBUTES}))?>"
)
LABEL = re.compile(r"""\b(?:title|label|question|summary)=(["'])(.+?)\1""")
# A component on lines of its own, whose children are indented only for neatness.
COMPONENT = re.compile(
    rf"(?m){CODE}|^(?P<tag><[A-Z][\w.]*+{ATTRIBUTES}>\n)(?P<inside>(?:[ \t].*\n|\n)+)"
)

_parser = MarkdownIt().disable("inline")


def read(text: str, *, is_mdx: bool) -> tuple[dict[str, Any], str]:
    fields, text = front_matter(text)
    text = UNSEEN.sub(lambda found: found["code"] or "", without_template_tags(text))
    if is_mdx:
        text = JSX.sub(_in_place_of_jsx, _unindented(text))
    lines = text.split("\n")
    blocks = [token for token in _parser.parse(text) if token.type == "html_block"]
    for block in reversed(blocks):
        # One in a list or a quotation shares its lines with their marks.
        if block.map and not block.level:
            lines[slice(*block.map)] = [html.fragment(block.content)]
    return fields, "\n".join(lines).strip()


def without_template_tags(text: str) -> str:
    return TEMPLATE_TAGS.sub(lambda found: found["code"] or "", text)


def split_title(title: str, text: str) -> tuple[str, str]:
    """The title, which is the opening heading unless another is given, and the rest."""
    lines = text.split("\n")
    # A heading takes two lines at most.
    opening = _parser.parse("\n".join(lines[:2]))
    if opening and opening[0].type == "heading_open" and title in ("", opening[1].content):
        heading_lines = (opening[0].map or [0, 1])[1]
        return opening[1].content, "\n".join(lines[heading_lines:]).strip()
    return title, text


def front_matter(text: str) -> tuple[dict[str, Any], str]:
    try:
        if found := TOML.match(text):
            fields = tomllib.loads(found[1] or "")
        elif found := YAML.match(text):
            # It makes nothing but text, lists and mappings, so the title "No" stays as it is.
            fields = yaml.load(found[1], yaml.BaseLoader) or {}  # noqa: S506
        else:
            return {}, text
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError) as error:
        message = _("its front matter cannot be read: %(cause)s")
        raise UnreadableError(message % {"cause": " ".join(str(error).split())}) from None
    if not isinstance(fields, dict):
        return {}, text
    return {key.lower(): value for key, value in fields.items()}, text[found.end() :]


def _unindented(text: str, depth: int = 5) -> str:
    def children(found: re.Match[str]) -> str:
        if found["code"]:
            return found["code"]
        return found["tag"] + _unindented(textwrap.dedent(found["inside"]), depth - 1)

    return COMPONENT.sub(children, text) if depth else text


def _in_place_of_jsx(found: re.Match[str]) -> str:
    label = LABEL.search(found["attributes"] or "")
    return found["code"] or (f"\n\n**{label[2]}**\n\n" if label else "")
