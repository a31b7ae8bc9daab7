"""A Markdown, MDX or HTML file as a help article, or the reason to leave it out."""

import re
import unicodedata
from pathlib import PurePath
from typing import Any

from django.utils.text import capfirst, slugify
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import article_names, html, markdown, sheets
from assistant.helpdesk.importing.batch import ArticleText, Batch, UnreadableError
from project.core.text import storable

HTML_SUFFIXES = (".html", ".htm")
SUFFIXES = (".md", ".markdown", ".mdx", *HTML_SUFFIXES)
MAX_ARTICLE_BYTES = 2**20
# Most of a page is scripts and navigation.
MAX_PAGE_BYTES = 5 * 2**20
NOT_INDEXED = re.compile(r"(?i)(?<![\w:-])(?:noindex|none)\b")


class SkippedError(Exception):
    """It is sound, but no article. The message is the reason, by which such files are counted."""


class WithheldError(SkippedError):
    """Its author does not want it found. `name` is its file's, or its address."""

    def __init__(self, reason: str, name: str, title: str) -> None:
        super().__init__(reason)
        self.name, self.title = name, title


def read(name: str, content: bytes, batch: Batch) -> None:
    try:
        text = ArticleText(name, *from_file(name, content))
    except SkippedError as reason:
        batch.skip(name, reason)
        if isinstance(reason, WithheldError):
            batch.withheld[name] = reason.title
        return
    key = "/".join(article_names.parts(name))
    if (other := batch.articles.setdefault(key, text)) is text:
        return
    if _is_html(name) == _is_html(other.source):
        raise UnreadableError(_("%(file)s has the same name.") % {"file": other.source})
    batch.articles[key], built = (other, text) if _is_html(name) else (text, other)
    batch.skip(built.source, _("also there as Markdown"))


def from_file(name: str, content: bytes) -> tuple[str, str]:
    """The title and the text."""
    if _is_html(name):
        _check_size(len(content), MAX_PAGE_BYTES)
        # Jekyll and Hugo give pages in HTML front matter too.
        front, page = markdown.front_matter(_tidy(html.decoded(content)))
        fields, text = html.read(markdown.without_template_tags(page) if front else page)
        return _article(name, PurePath(name), fields | front, text)
    _check_size(len(content), MAX_ARTICLE_BYTES)
    is_mdx = name.lower().endswith(".mdx")
    source = _tidy(sheets.decoded(content))
    return _article(name, PurePath(name), *markdown.read(source, is_mdx=is_mdx))


def from_page(url: str, content: bytes, *, charset: str | None, robots: str) -> tuple[str, str]:
    """`robots` is what the response's header tells them."""
    fields, body = html.read(html.decoded(content, charset), url)
    fields["robots"] += f" {robots}"
    return _article(url, article_names.of_address(url), fields, body)


def _is_html(name: str) -> bool:
    return name.lower().endswith(HTML_SUFFIXES)


def _article(source: str, path: PurePath, fields: dict[str, Any], text: str) -> tuple[str, str]:
    def field(name: str) -> str:
        value = fields.get(name, "")
        return "" if isinstance(value, list | dict) else " ".join(_tidy(str(value)).split())

    def says(answers: tuple[str, ...], *names: str) -> bool:
        return any(field(name).lower() in answers for name in names)

    title, body = markdown.split_title(field("title"), _tidy(text))
    name = (slugify(path.stem) in article_names.INDEX_NAMES and path.parent.name) or path.stem
    title = title or str(capfirst(_tidy(re.sub("[-_]", " ", name.removesuffix(".zip")))))
    yes, no = ("true", "yes", "on"), ("false", "no", "off")
    is_draft = says(yes, "draft") or says(no, "published", "publish") or says(("draft",), "status")
    if is_draft or "_drafts" in path.parts:
        raise WithheldError(_("a draft"), source, title)
    if says(yes, "unlisted", "hidden", "private", "noindex") or NOT_INDEXED.search(field("robots")):
        raise WithheldError(_("an unlisted page"), source, title)
    if not body:
        raise SkippedError(_("no text"))
    _check_size(len(body.encode()), MAX_ARTICLE_BYTES)
    if len(title) > 200:
        raise UnreadableError(_("a file's name and its title each take 1 to 200 characters."))
    return title, body


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise UnreadableError(_("an article may have 1 MB."))


def _tidy(text: str) -> str:
    text = unicodedata.normalize("NFC", storable(text)).replace("\xa0", " ")
    return "\n".join(line.rstrip() for line in text.splitlines()).strip()
