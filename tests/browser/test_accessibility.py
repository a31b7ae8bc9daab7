"""axe, with its default rules, on every page: wide and light, then narrow and dark."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.contrib.staticfiles import handlers
from django.http import HttpResponse
from django.urls import path
from django.views.decorators.cache import cache_control

from assistant.profiles import language_models
from project import urls
from project.accounts.models import User
from tests.browser.every_page import every_page
from tests.project.accounts.support import signed_in
from tests.support.pages import chromium, faults
from tests.support.routes import one_of_everything
from tests.support.site import ROOT

WIDE, NARROW = {"width": 1440, "height": 900}, {"width": 390, "height": 844}
# The admin's sidebar is most of each of its pages, and the same on all. It stays open on one.
FOLD_SIDEBAR = """
if (document.querySelector("#nav-sidebar")) localStorage["django.admin.navSidebarIsOpen"] = false;
"""


def serving(pages):
    """URLs that give back these pages, and a stream in which nothing happens."""

    class Urls:
        urlpatterns = [
            path("page/<int:n>/", lambda request, n: HttpResponse(pages[n].html)),
            path("live/", lambda request: HttpResponse(content_type="text/event-stream")),
            *urls.urlpatterns,
        ]

    return Urls


@pytest.fixture(autouse=True)
def _static_files_are_fetched_once(monkeypatch):
    monkeypatch.setattr(handlers, "serve", cache_control(max_age=3600)(handlers.serve))


@pytest.fixture(autouse=True)
def _providers_are_made_anew():
    """A provider keeps its address, and this folder has a model server of its own."""
    language_models.provider.cache_clear()
    yield
    language_models.provider.cache_clear()


def whole_page_templates():
    folder = ROOT / "templates"
    files = [file for file in folder.rglob("*.html") if "{% extends" in file.read_text()]
    return {file.relative_to(folder).as_posix() for file in files}


@pytest.mark.slow
def test_every_page_is_accessible_and_fits_the_window(live_server, people, model, settings):
    settings.SAYSO_NAME = "Oak & Ash, makers of lamps, desks and shelves since 1921"
    User.objects.update(last_name="Wolfeschlegelsteinhausenbergerdorff" * 2)
    pages = every_page(one_of_everything(people, model, settings), people)
    assert whole_page_templates().difference(*(page.templates for page in pages)) == set()
    pages = list({page.shape: page for page in pages}.values())
    # The admin's scripts are only for those who may use it.
    session = signed_in("admin").session.session_key
    settings.ROOT_URLCONF, found = serving(pages), []

    with chromium() as browser:
        tab = browser.new_page(base_url=live_server.url, viewport=WIDE)
        tab.add_init_script(AXE_SCRIPT)
        tab.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        tab.on("pageerror", lambda error: found.append(f"{tab.url}: {error}"))
        for number, page in enumerate(pages):
            assert tab.goto(f"/page/{number}/").ok
            # The API's reference is drawn by a script.
            tab.locator("h1").first.wait_for(state="attached")
            tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            found += [f"{page.name}: {fault}" for fault in faults(tab, dark_size=NARROW)]
            tab.set_viewport_size(WIDE)
            tab.evaluate(FOLD_SIDEBAR)

    assert not found, "\n".join(found)
