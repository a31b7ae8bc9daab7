import re

import pytest
from playwright.sync_api import expect

from tests.support.pages import faults
from tests.support.site import PASSWORD

SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def is_stream(request):
    return request.url.endswith("/live/")


def reload_until_live(page):
    with page.expect_response("**/model/"):
        page.reload()


def test_a_chosen_theme_outlasts_the_page_and_reaches_the_admin(sign_in):
    page = sign_in("admin", color_scheme="light")
    page.get_by_role("button", name="Account").click()
    assert faults(page) == []
    page.get_by_role("button", name="Dark").click()
    for path in ["/", "/admin/"]:
        page.goto(path)
        expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_a_hidden_tab_gives_up_its_stream_and_catches_up_when_shown(sign_in):
    page = sign_in("customer")
    reload_until_live(page)
    with page.expect_event("requestfailed", is_stream):
        page.evaluate(SET_HIDDEN, True)
    with page.expect_response("**/model/") as refresh:
        page.evaluate(SET_HIDDEN, False)
    assert refresh.value.ok


@pytest.mark.parametrize("status", [429, 502])
def test_the_page_shows_that_it_is_offline_until_the_stream_is_back(sign_in, status):
    page = sign_in("customer")
    page.route("**/live/", lambda route: route.fulfill(status=status))
    page.reload()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    page.unroute("**/live/")
    expect(page.get_by_text("Reconnecting")).to_be_hidden()


def test_a_failed_request_shows_an_error(sign_in):
    page = sign_in("customer")
    page.route("**/model/", lambda route: route.fulfill(status=500, body="Traceback"))
    page.reload()
    expect(page.locator("#toasts")).to_contain_text("That did not work")
    expect(page.get_by_text("Traceback")).to_have_count(0)


def test_an_ended_session_leads_to_sign_in_and_back_to_the_unsent_text(sign_in):
    page = sign_in("customer")
    reload_until_live(page)
    page.locator("#message").fill("Still here")
    page.context.clear_cookies(name="sessionid")
    page.locator("#message").press("Enter")
    page.get_by_label("Username").fill("customer")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#message")).to_have_value("Still here")


def test_a_stream_that_finds_the_session_ended_leads_to_sign_in(sign_in):
    page = sign_in("customer", "/accounts/password/change/")
    page.context.clear_cookies(name="sessionid")
    page.evaluate(SET_HIDDEN, False)
    expect(page).to_have_url(re.compile(r"/accounts/login/\?next=%2Faccounts"))


def test_the_admin_and_the_api_docs_work_under_the_policy_with_no_other_host(sign_in, site):
    page = sign_in("admin", "/admin/accounts/user/")
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.get_by_role("link", name="customer2", exact=True).click()
    page.locator(".field-tenant .select2").click()
    choice = page.locator(".select2-results").get_by_text("Harbour Studio")
    expect(choice).to_be_visible()
    assert faults(page) == []
    choice.click()
    expect(page.locator("#id_tenant option:checked")).to_have_text("Harbour Studio")

    page.goto("/api/v1/docs")
    page.get_by_text("Send Message").click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()
    assert [url for url in addresses if not url.startswith((site.url, "data:"))] == []
