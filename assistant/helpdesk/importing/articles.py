"""A Markdown file as a help article, known by the file's name."""

import re
import unicodedata
from pathlib import PurePath

from django.utils.text import capfirst, slugify
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from assistant.helpdesk.importing import sheets
from assistant.helpdesk.importing.batch import ArticleText, Batch, UnreadableError

SUFFIXES = (".md", ".markdown")
MAX_ARTICLE_BYTES = 2**20
FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*(?:\n|$)", re.DOTALL)
TITLE_FIELD = re.compile(r"^title:(.*)", re.MULTILINE | re.IGNORECASE)


def read(name: str, content: bytes, batch: Batch) -> None:
    if len(content) > MAX_ARTICLE_BYTES:
        raise UnreadableError(_("an article may have 1 MB."))
    stem = PurePath(name).stem
    text = unicodedata.normalize("NFC", sheets.decoded(content)).replace("\xa0", " ")
    lines = [line.rstrip() for line in text.splitlines()]
    title, body = _split("\n".join(lines).strip())
    title = title or str(capfirst(re.sub("[-_]", " ", stem)))
    slug = slugify(stem, allow_unicode=True)
    if not body:
        raise UnreadableError(_("the article has no text."))
    if not 0 < len(slug) <= 200 or len(title) > 200:
        raise UnreadableError(_("a file's name and its title each take 1 to 200 characters."))
    if other := batch.articles.get(slug):
        raise UnreadableError(_("%(file)s has the same name.") % {"file": other.source})
    batch.articles[slug] = ArticleText(name, title, body)


def _split(text: str) -> tuple[str, str]:
    """The title, from the front matter or the opening heading, and the rest."""
    title = ""
    if front_matter := FRONT_MATTER.match(text):
        text = text[front_matter.end() :].strip()
        if field := TITLE_FIELD.search(front_matter[1]):
            title = field[1].strip(" \t\"'")
    lines = text.split("\n")
    # A heading takes two lines at most.
    opening = MarkdownIt().parse("\n".join(lines[:2]))
    if opening and opening[0].type == "heading_open" and title in ("", opening[1].content):
        heading_lines = (opening[0].map or [0, 1])[1]
        return opening[1].content, "\n".join(lines[heading_lines:]).strip()
    return title, text
