"""Reading pages, from a response or in a browser."""

import html

from axe_playwright_python.sync_playwright import Axe
from django.utils.html import strip_tags


def words(response):
    """A response's text without its markup, on one line."""
    return " ".join(html.unescape(strip_tags(response.text)).split())


def faults(page):
    """What axe finds wrong in light and in dark, and any sideways scroll of the whole page."""
    found = []
    for scheme in ["dark", "light"]:
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        # Preloading would have axe itself add inline styles, which the policy refuses.
        report = Axe().run(page, options={"preload": False, "resultTypes": ["violations"]})
        for violation in report.response["violations"]:
            found += [(scheme, violation["id"], node["html"]) for node in violation["nodes"]]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append("wider than the window")
    return found
