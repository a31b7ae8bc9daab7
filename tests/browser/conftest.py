import signal

import pytest
from playwright.sync_api import expect

from tests.support.model_server import ModelServer
from tests.support.pages import chromium
from tests.support.servers import MailServer, wait_for
from tests.support.site import DUE_WORK, PASSWORD, Site

expect.set_options(timeout=20_000)


# For one module at a time, so that other tests may use the ORM.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def model_server():
    """Not the other tests' own, since the demo outlasts them."""
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="session")
def mail_server():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="session")
def demo(tmp_path_factory, model_server, mail_server):
    settings = {"EMAIL_URL": mail_server.url, "SAYSO_MESSAGES_PER_MINUTE": "1000"}
    with Site(tmp_path_factory.mktemp("site"), **settings, **model_server.env) as site:
        yield site


@pytest.fixture(scope="module")
def site(demo):
    """The one running demo. A module finds nothing waiting in it, and leaves it so."""
    demo.process.send_signal(signal.SIGCONT)
    yield demo
    clear_the_queue(demo)
    # Its workers poll, which would slow the tests that run until the next module needs it.
    demo.process.send_signal(signal.SIGSTOP)


def clear_the_queue(site):
    staff = site.api("supervisor2")
    for request in staff.get("/approvals?state=pending").json()["items"]:
        rejection = {"decision": "reject", "digest": request["digest"]}
        staff.post(f"/approvals/{request['id']}/decisions", json=rejection).raise_for_status()
    let_work_end(site)


def let_work_end(site):
    """Or what one test left running would take a reply that the next has scripted."""
    wait_for(lambda: not site.query(DUE_WORK))


@pytest.fixture
def model(model, request):
    if "site" in request.fixturenames:
        let_work_end(request.getfixturevalue("site"))
        assert model.refusals == []
        model.reset()
    return model


@pytest.fixture(scope="session")
def cookies():
    """By site and username, since checking a password is slow on purpose."""
    return {}


@pytest.fixture
def sign_in(browser, site, cookies):
    """`sign_in("customer")` gives a signed-in page. A script or CSP error fails the test."""
    contexts, errors = [], []

    def open_page(username, path="/", **options):
        contexts.append(browser.new_context(base_url=site.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda m: "Content Security Policy" in m.text and errors.append(m.text))
        if known := cookies.get((site, username)):
            page.context.add_cookies(known)
            page.goto(path)
            return page
        page.goto(f"/accounts/login/?next={path}")
        page.locator("[name=login]").fill(username)
        page.locator("[name=password]").fill(PASSWORD)
        with page.expect_navigation():
            page.locator("[name=password]").press("Enter")
        cookies[site, username] = [c for c in page.context.cookies() if c["name"] != "time_zone"]
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
