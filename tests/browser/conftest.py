import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import MailServer, program
from tests.support.site import PASSWORD, Site

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

expect.set_options(timeout=20_000)


# For one module at a time: while Playwright's event loop lives, Django refuses to use the ORM.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture(scope="module")
def mail_server():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="module")
def site(tmp_path_factory, model_server, mail_server):
    """A running demo, shared by a module's tests."""
    with Site(
        tmp_path_factory.mktemp("site"), EMAIL_URL=mail_server.url, **model_server.env
    ) as site:
        yield site


@pytest.fixture
def sign_in(browser, site):
    """`sign_in("customer")` gives a signed-in page. A script or CSP error fails the test."""
    contexts, errors = [], []

    def open_page(username, path="/", **options):
        contexts.append(browser.new_context(base_url=site.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda m: "Content Security Policy" in m.text and errors.append(m.text))
        page.goto(f"/accounts/login/?next={path}")
        page.locator("[name=login]").fill(username)
        page.locator("[name=password]").fill(PASSWORD)
        with page.expect_navigation():
            page.locator("[name=password]").press("Enter")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
