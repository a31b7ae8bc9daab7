"""A public help centre, read from its sitemap. Nothing here touches the database."""

import gzip
import io
import zlib
from collections import deque
from contextlib import suppress
from xml.etree.ElementTree import ParseError

import httpx2
from defusedxml import DefusedXmlException, ElementTree
from django.conf import settings
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import articles
from assistant.helpdesk.importing.articles import SkippedError, WithheldError
from assistant.helpdesk.importing.batch import (
    MAX_BYTES,
    Progress,
    RefusedError,
    Site,
    UnreadableError,
    unseen,
)
from assistant.helpdesk.importing.crawler import (
    Crawler,
    DeniedError,
    MissingError,
    OutOfBoundsError,
    too_large,
)
from assistant.helpdesk.models.articles import MAX_URL_LENGTH

MAX_SITEMAPS = 1000
SITEMAP_SUFFIXES = (".xml", ".gz")
PAGE_TYPES = ("text/html", "application/xhtml+xml")


def read(address: str, *, progress: Progress = unseen) -> Site:
    """`address` is a sitemap, or a page, which stands for the listed pages at and below it."""
    start = _url(address)
    if start is None or start.userinfo:
        raise RefusedError([_("Give the site's public address, such as https://help.example.com.")])
    site = Site(str(start) if _is_sitemap(start) else str(start).rstrip("/"))
    with httpx2.Client() as client:
        try:
            crawler = Crawler(client, start)
            sitemaps = _first_sitemaps(crawler)
        except UnreadableError as error:
            raise RefusedError([f"{start}: {error}."]) from None
        _read_pages(crawler, _listed(crawler, sitemaps, site), site, progress)
    if not site.pages:
        causes = [f"{urls[0]}: {reason}." for reason, urls in site.skipped.items()]
        raise RefusedError([_("No article was found through this site's sitemap."), *causes])
    return site


def _listed(crawler: Crawler, sitemaps: list[httpx2.URL], site: Site) -> list[httpx2.URL]:
    waiting = deque(sitemaps)
    seen, pages = set(waiting), dict[httpx2.URL, None]()
    below = "/" if _is_sitemap(crawler.start) else crawler.start.path.rstrip("/") + "/"
    while waiting:
        sitemap = waiting.popleft()
        try:
            is_index, addresses = _entries(crawler.get(sitemap, most=MAX_BYTES).content)
        except UnreadableError as error:
            site.fail(sitemap, error)
            continue
        for address in addresses:
            url = _url(address)
            if url is None:
                site.fail(address[:200], _("not a web address"))
            elif is_index and url not in seen:
                if len(seen) >= MAX_SITEMAPS:
                    site.fail(url, _("beyond the import's limits"))
                    return list(pages)
                seen.add(url)
                waiting.append(url)
            elif not is_index and url not in pages and f"{url.path}/".startswith(below):
                if len(pages) == settings.SAYSO_MAX_SITEMAP_PAGES:
                    site.fail(url, _("this and later pages are beyond SAYSO_MAX_SITEMAP_PAGES"))
                    return list(pages)
                pages[url] = None
    return list(pages)


def _first_sitemaps(crawler: Crawler) -> list[httpx2.URL]:
    start = crawler.start
    if _is_sitemap(start):
        return [start]
    # A help centre below a shop's site often has one of its own.
    if path := start.path.rstrip("/"):
        own = start.copy_with(path=f"{path}/sitemap.xml", query=None)
        with suppress(MissingError, DeniedError, OutOfBoundsError):
            if b"<loc>" in crawler.get(own, most=MAX_BYTES).content:
                return [own]
    named = [url for url in map(_url, crawler.robots.sitemaps) if url and crawler.is_here(url)]
    return list(dict.fromkeys(named)) or [start.join("/sitemap.xml")]


def _entries(content: bytes) -> tuple[bool, list[str]]:
    """Whether it is an index of other sitemaps, and the addresses that it lists."""
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UnreadableError(too_large(MAX_BYTES))
        root = ElementTree.fromstring(content.lstrip())
    except (
        OSError,
        EOFError,
        zlib.error,
        ParseError,
        DefusedXmlException,
        ValueError,
        LookupError,
    ):
        raise UnreadableError(_("not a sitemap")) from None
    kind = root.tag.rpartition("}")[2]
    if kind not in ("urlset", "sitemapindex"):
        raise UnreadableError(_("not a sitemap"))
    return kind == "sitemapindex", [loc.text or "" for loc in root.iterfind("*/{*}loc")]


def _read_pages(crawler: Crawler, urls: list[httpx2.URL], site: Site, progress: Progress) -> None:
    room = MAX_BYTES
    for done, url in enumerate(urls):
        progress(_("Reading"), done, len(urls))
        try:
            address, title, body = _page(crawler, url)
        except (MissingError, OutOfBoundsError, SkippedError) as reason:
            site.skipped[str(reason)].append(str(url))
            if isinstance(reason, WithheldError):
                site.withheld |= {str(url), reason.name}
            elif not isinstance(reason, MissingError):
                site.present.add(str(url))
        except UnreadableError as error:
            site.fail(url, error)
        else:
            if (room := room - len(body.encode())) < 0:
                site.fail(url, _("beyond the import's limits"))
                return
            site.pages[address] = title, body
            site.present.add(address)


def _page(crawler: Crawler, url: httpx2.URL) -> tuple[str, str, str]:
    page = crawler.get(url, most=articles.MAX_PAGE_BYTES)
    address, headers = str(page.response.url), page.response.headers
    if not headers.get("Content-Type", "").lower().startswith(PAGE_TYPES):
        raise SkippedError(_("not a web page"))
    if len(address) > MAX_URL_LENGTH:
        raise SkippedError(_("not a web address"))
    charset, robots = page.response.charset_encoding, headers.get("X-Robots-Tag", "")
    return address, *articles.from_page(address, page.content, charset=charset, robots=robots)


def _is_sitemap(url: httpx2.URL) -> bool:
    return url.path.lower().endswith(SITEMAP_SUFFIXES)


def _url(address: str) -> httpx2.URL | None:
    try:
        url = httpx2.URL(address.strip()).copy_with(fragment=None)
        return url if url.scheme in ("http", "https") and url.host else None
    except (httpx2.InvalidURL, UnicodeError):
        return None
