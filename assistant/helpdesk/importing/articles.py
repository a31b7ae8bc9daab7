"""A Markdown, MDX or HTML file as a help article, or the reason to leave it out."""

import re
import unicodedata
from pathlib import PurePath, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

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
    """Its author does not want it found."""


def read(name: str, content: bytes, batch: Batch) -> None:
    try:
        title, body = from_file(name, content)
    except SkippedError as reason:
        batch.notes.append(f"{name}: {reason}")
        return
    slug = slugify(PurePath(name).stem, allow_unicode=True)
    if not 0 < len(slug) <= 200:
        raise UnreadableError(_("a file's name and its title each take 1 to 200 characters."))
    if other := batch.articles.get(slug):
        raise UnreadableError(_("%(file)s has the same name.") % {"file": other.source})
    batch.articles[slug] = ArticleText(name, title, body)


def from_file(name: str, content: bytes) -> tuple[str, str]:
    """The title and the text."""
    path = PurePath(name)
    if "_drafts" in path.parts:
        raise WithheldError(_("a draft"))
    if path.suffix.lower() in HTML_SUFFIXES:
        _check_size(len(content), MAX_PAGE_BYTES)
        return _article(path, *html.read(html.decoded(content)))
    _check_size(len(content), MAX_ARTICLE_BYTES)
    is_mdx = path.suffix.lower() == ".mdx"
    return _article(path, *markdown.read(_tidy(sheets.decoded(content)), is_mdx=is_mdx))


def from_page(url: str, content: bytes, *, charset: str | None, robots: str) -> tuple[str, str]:
    """`robots` is what the response's header tells them."""
    fields, body = html.read(html.decoded(content, charset), url)
    fields["robots"] += f" {robots}"
    return _article(PurePosixPath(unquote(urlsplit(url).path).strip("/") or "home"), fields, body)


def _article(path: PurePath, fields: dict[str, Any], text: str) -> tuple[str, str]:
    def field(name: str) -> str:
        value = fields.get(name, "")
        return "" if isinstance(value, list | dict) else " ".join(_tidy(str(value)).split())

    def says(answers: tuple[str, ...], *names: str) -> bool:
        return any(field(name).lower() in answers for name in names)

    yes, no = ("true", "yes", "on"), ("false", "no", "off")
    if says(yes, "draft") or says(no, "published", "publish") or says(("draft",), "status"):
        raise WithheldError(_("a draft"))
    if says(yes, "unlisted", "hidden", "private", "noindex") or NOT_INDEXED.search(field("robots")):
        raise WithheldError(_("an unlisted page"))
    title, body = markdown.split_title(field("title"), _tidy(text))
    if not body:
        raise SkippedError(_("no text"))
    _check_size(len(body.encode()), MAX_ARTICLE_BYTES)
    name = (slugify(path.stem) in article_names.INDEX_NAMES and path.parent.name) or path.stem
    title = title or str(capfirst(re.sub("[-_]", " ", name)))
    if len(title) > 200:
        raise UnreadableError(_("a file's name and its title each take 1 to 200 characters."))
    return title, body


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise UnreadableError(_("an article may have 1 MB."))


def _tidy(text: str) -> str:
    text = unicodedata.normalize("NFC", storable(text)).replace("\xa0", " ")
    return "\n".join(line.rstrip() for line in text.splitlines()).strip()
