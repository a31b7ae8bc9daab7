"""Fetching from one host and no other, within its robots.txt."""

import time
from dataclasses import dataclass

import httpx2
from django.utils.translation import gettext as _
from protego import Protego

from assistant.helpdesk.importing.batch import UnreadableError

AGENT = "Sayso"
SECONDS_A_PAGE = 30
MAX_REDIRECTS = 5
MAX_ROBOTS_BYTES = 2**20
# How often, and how long at most, it waits when a site asks it to slow down.
TRIES, MAX_WAIT_SECONDS = 3, 60


class MissingError(UnreadableError):
    """The site says that there is no such page."""


class OutOfBoundsError(UnreadableError):
    """It was not asked for, being on another host or closed to robots."""


class DeniedError(UnreadableError):
    """Any other 4xx, but for the one that asks for patience."""


@dataclass(frozen=True)
class Fetched:
    response: httpx2.Response
    content: bytes


class Crawler:
    def __init__(self, client: httpx2.Client, start: httpx2.URL) -> None:
        self.client, self.start = client, start
        self.robots = Protego.parse("")
        try:
            rules = self.get(start.join("/robots.txt"), most=MAX_ROBOTS_BYTES).content
        except (MissingError, DeniedError):
            # As RFC 9309 has it: these allow everything, and any other failure nothing.
            return
        self.robots = Protego.parse(rules.decode("utf-8-sig", "replace"))

    def is_here(self, url: httpx2.URL) -> bool:
        here = (self.start.host, self.start.port)
        return url.scheme in ("http", "https") and (url.host, url.port) == here

    def get(self, url: httpx2.URL, *, most: int) -> Fetched:
        for _hop in range(MAX_REDIRECTS + 1):
            if not self.is_here(url):
                raise OutOfBoundsError(
                    _("on another host, %(host)s") % {"host": url.netloc.decode()}
                )
            if not self.robots.can_fetch(str(url), AGENT):
                raise OutOfBoundsError(_("closed by robots.txt"))
            fetched = self._patiently(url, most)
            if fetched.response.next_request is None:
                return _checked(fetched)
            url = fetched.response.next_request.url.copy_with(fragment=None)
        raise UnreadableError(_("too many redirects"))

    def _patiently(self, url: httpx2.URL, most: int) -> Fetched:
        wait = self.robots.crawl_delay(AGENT) or 0
        for _try in range(TRIES):
            time.sleep(wait)
            fetched = self._once(url, most)
            if fetched.response.status_code not in (429, 503):
                break
            asked = fetched.response.headers.get("Retry-After", "")
            wait = max(wait, min(int(asked) if asked.isdecimal() else 2, MAX_WAIT_SECONDS))
        return fetched

    def _once(self, url: httpx2.URL, most: int) -> Fetched:
        content, deadline = bytearray(), time.monotonic() + SECONDS_A_PAGE
        try:
            with self.client.stream(
                "GET", url, headers={"User-Agent": AGENT}, timeout=SECONDS_A_PAGE
            ) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > most:
                        raise UnreadableError(too_large(most))
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("timed out")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise UnreadableError(_("no answer (%(cause)s)") % {"cause": error}) from None
        return Fetched(response, bytes(content))


def too_large(most: int) -> str:
    return _("larger than %(most)s MB") % {"most": most // 2**20}


def _checked(fetched: Fetched) -> Fetched:
    status = fetched.response.status_code
    message = _("the site answered %(status)s") % {"status": status}
    if status in (404, 410):
        raise MissingError(message)
    if 400 <= status < 500 and status != 429:
        raise DeniedError(message)
    if status != 200:
        raise UnreadableError(message)
    return fetched
