import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from assistant.helpdesk.importing import sitemaps
from assistant.helpdesk.importing.batch import RefusedError


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        reply = self.server.pages.get(self.path, (404, {}))
        reply = reply.pop(0) if isinstance(reply, list) else reply
        status, headers = reply if isinstance(reply, tuple) else (200, {})
        self.send_response(status)
        for name, value in ({"Content-Type": "text/html"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        body = "<p>Sorry" if isinstance(reply, tuple) else reply
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    def log_message(self, *args):
        pass


def serve():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


site, other = pytest.fixture(serve, name="site"), pytest.fixture(serve, name="other")


def listing(site, *paths, kind="urlset"):
    entry = "url" if kind == "urlset" else "sitemap"
    urls = (path if "//" in path else site.url + path for path in paths)
    entries = "".join(f"<{entry}><loc> {url} </loc></{entry}>" for url in urls)
    return f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'


def test_a_site_is_read_through_an_index_within_its_host_and_its_robots_file(site, other):
    paths = ["/old", "/help/a", "/staff/b", "/to-staff", "/away", "/gone", "/unlisted", "/pdf"]
    site.pages = {
        "/robots.txt": f"User-agent: *\nDisallow: /st*/\nSitemap: {site.url}/all.xml",
        "/all.xml": listing(site, "/all.xml", "/1.xml.gz", kind="sitemapindex"),
        "/1.xml.gz": gzip.compress(listing(site, *paths, f"{other.url}/c").encode()),
        "/help/a": "<nav>Home</nav><h1>Returns</h1><p>See <a href=b>this</a>.",
        "/old": (301, {"Location": "/help/a"}),
        "/to-staff": (302, {"Location": "/staff/b"}),
        "/away": (302, {"Location": f"{other.url}/d"}),
        "/unlisted": (200, {"X-Robots-Tag": "noindex"}),
        "/pdf": (200, {"Content-Type": "application/pdf"}),
    }
    reading = sitemaps.read(site.url)
    assert reading.pages == {f"{site.url}/help/a": ("Returns", f"See [this]({site.url}/help/b).")}
    assert {reason: len(urls) for reason, urls in reading.skipped.items()} == {
        "closed by robots.txt": 2,
        f"on another host, 127.0.0.1:{other.server_port}": 2,
        "the site answered 404": 1,
        "an unlisted page": 1,
        "not a web page": 1,
    }
    assert reading.is_complete
    assert [p for p in paths if site.url + p not in reading.present] == [
        "/old",
        "/gone",
        "/unlisted",
    ]
    assert other.asked == []
    assert "/staff/b" not in site.asked


def test_an_address_with_a_path_stands_for_the_pages_below_it(site):
    site.pages = dict.fromkeys(paths := ["/help", "/help/a", "/helpers", "/shop"], "<p>Text")
    site.pages["/sitemap.xml"] = listing(site, *paths)
    assert list(sitemaps.read(f"{site.url}/help/").pages) == [site.url + p for p in paths[:2]]
    site.pages["/help/sitemap.xml"] = listing(site, "/help/a")
    assert list(sitemaps.read(f"{site.url}/help").pages) == [f"{site.url}/help/a"]


@pytest.mark.parametrize(
    ("change", "is_complete"),
    [
        ({"/b": [(429, {"Retry-After": "0"}), "<p>Text"]}, True),
        ({"/b": (500, {})}, False),
        ({"/b": (403, {})}, False),
        ({"/b": (302, {"Location": "/b"})}, False),
        ({"/b": "a" * 6 * 2**20}, False),
        ({"/2.xml": (404, {})}, False),
        ({"/2.xml": b"\x1f\x8b cut"}, False),
        ({"/2.xml": '<!DOCTYPE a [<!ENTITY b "c">]><urlset>&b;</urlset>'}, False),
    ],
)
def test_a_reading_says_whether_it_was_complete(site, change, is_complete):
    site.pages = {
        "/sitemap.xml": listing(site, "/1.xml", "/2.xml", kind="sitemapindex"),
        "/1.xml": listing(site, "/a"),
        "/2.xml": listing(site, "/b"),
        "/a": "<p>Text",
    } | change
    reading = sitemaps.read(f"{site.url}/sitemap.xml")
    assert (reading.is_complete, len(reading.pages)) == (is_complete, 1 + is_complete)


def test_the_limits_end_a_reading_and_leave_it_incomplete(site, settings, monkeypatch):
    site.pages = dict.fromkeys(["/a", "/b", "/c"], "<p>" + "a" * 600)
    site.pages["/sitemap.xml"] = listing(site, *site.pages)
    for most, expected in [(3, (3, True)), (2, (2, False))]:
        settings.SAYSO_MAX_SITEMAP_PAGES = most
        reading = sitemaps.read(site.url)
        assert (len(reading.pages), reading.is_complete) == expected
    monkeypatch.setattr(sitemaps, "MAX_BYTES", 1000)
    assert len(sitemaps.read(site.url).pages) == 1


@pytest.mark.parametrize(
    ("pages", "problem"),
    [
        ({}, "sitemap.xml: the site answered 404"),
        ({"/sitemap.xml": "<html></html>"}, "not a sitemap"),
        ({"/robots.txt": "User-agent: sayso\nDisallow: /"}, "closed by robots.txt"),
        ({"/robots.txt": (500, {})}, "the site answered 500"),
    ],
)
def test_a_site_that_gives_nothing_is_refused_with_the_cause(site, pages, problem):
    site.pages = pages
    with pytest.raises(RefusedError, match=problem):
        sitemaps.read(site.url)
