"""Reading pages, from a response or in a browser."""

import html
from contextlib import contextmanager

from axe_playwright_python.base import AXE_SCRIPT
from django.utils.html import strip_tags
from playwright.sync_api import sync_playwright

from tests.support.servers import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# This replaces Playwright's own list. The last three cost seconds of CPU for each window or page.
FEATURES_OFF = (
    "--disable-features=Translate,MediaRouter,OptimizationHints,HttpsUpgrades,PaintHolding,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,RenderDocument"
)
# The rules whose verdict can change with the colours or the width, once all have passed.
RULES_OF_LOOKS = [
    *["color-contrast", "link-in-text-block", "scrollable-region-focusable"],
    *["link-name", "button-name", "select-name", "label"],
]
# Preloading would have axe itself add inline styles, which the policy refuses.
RUN_AXE = """async (runOnly) => {
    const options = { preload: false, resultTypes: ["violations"], ...(runOnly && { runOnly }) };
    const { violations } = await axe.run(options);
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    if (document.documentElement.scrollWidth > innerWidth) found.push("wider than the window");
    if (document.querySelector("form[hidden] button")) found.push("a button that nobody can press");
    return found;
}"""


def words(response):
    """A response's text without its markup, on one line."""
    return " ".join(html.unescape(strip_tags(response.text)).split())


@contextmanager
def chromium():
    """While this lasts, Django refuses to use the ORM in this thread."""
    with sync_playwright() as playwright:
        options = [*QUIET, FEATURES_OFF, "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=options)


def faults(page, dark_size=None):
    """What axe finds wrong in light and then in dark, and any sideways scroll of the page."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    found = _faults(page, "light", rules=None)
    if dark_size:
        page.set_viewport_size(dark_size)
    return found + _faults(page, "dark", RULES_OF_LOOKS)


def _faults(page, scheme, rules):
    # A frame takes these from its page.
    getattr(page, "page", page).emulate_media(color_scheme=scheme, reduced_motion="reduce")
    return [f"{scheme}, {fault}" for fault in page.evaluate(RUN_AXE, rules)]
