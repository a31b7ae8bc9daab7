"""Single sign-on, second factors, invitations and tokens, under the real security policy."""

import pytest
from playwright.sync_api import expect

from tests.project.accounts.support import NEW_PASSWORD, code_for
from tests.support.identity_provider import identity_provider
from tests.support.pages import faults
from tests.support.site import PASSWORD, Site

AUTHENTICATOR = {
    "protocol": "ctap2",
    "transport": "internal",
    **dict.fromkeys(["hasResidentKey", "hasUserVerification", "isUserVerified"], True),
}


@pytest.fixture(scope="module")
def provider():
    with identity_provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def site(tmp_path_factory, model_server, provider):
    variables = {
        "SAYSO_STAFF_SECOND_FACTOR": "true",
        "SAYSO_OIDC_URL": provider.url,
        "SAYSO_OIDC_CLIENT_ID": "sayso",
        "SAYSO_OIDC_CLIENT_SECRET": "secret",
        "SAYSO_OIDC_GROUPS": '{"acme": {"tenant": "C-1"}}',
    }
    site = Site(tmp_path_factory.mktemp("site"), **variables, **model_server.env)
    # A passkey belongs to a host name, never to an IP address.
    site.url = site.env["SAYSO_PUBLIC_URL"] = f"http://localhost:{site.port}"
    with site:
        yield site


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def check(page, heading):
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)


def sign_out(page):
    # A live page would notice, and go to sign in by itself.
    page.goto("about:blank")
    page.context.clear_cookies()
    page.goto("/accounts/login/")


def test_a_supervisor_must_add_a_passkey_and_then_signs_in_with_it(sign_in):
    page = sign_in("supervisor", "/approvals/", viewport={"width": 390, "height": 800})
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    devtools.send("WebAuthn.addVirtualAuthenticator", {"options": AUTHENTICATOR})
    check(page, "Second factor")
    press(page, "Add", "link")
    page.get_by_label("Passwordless").check()
    check(page, "Add Security Key")
    press(page, "Add")
    check(page, "Recovery Codes")
    page.goto("/accounts/2fa/webauthn/")
    check(page, "Passkeys")
    assert faults(page) == []

    sign_out(page)
    check(page, "Sign in")
    press(page, "Use a passkey")
    assert page.url.endswith("/approvals/")

    sign_out(page)
    page.locator("[name=login]").fill("supervisor")
    page.locator("[name=password]").fill(PASSWORD)
    press(page, "Sign in")
    check(page, "Two-Factor Authentication")
    press(page, "Use a security key")
    assert page.url.endswith("/approvals/")


def test_an_admin_sets_up_an_app_and_invites_someone_who_makes_a_token(sign_in):
    page = sign_in("admin", "/admin/")
    press(page, "Set up", "link")
    check(page, "Activate Authenticator App")
    page.locator("[name=code]").fill(code_for(page.locator("#authenticator_secret").input_value()))
    press(page, "Activate")
    page.goto("/accounts/2fa/recovery-codes/generate/")
    press(page, "Generate")
    check(page, "Recovery Codes")
    page.goto("/admin/accounts/invitation/add/")
    page.locator("[name=email]").fill("erin@example.com")
    check(page, "Invite someone")
    press(page, "Invite")
    link = page.get_by_label("Invitation link").input_value()
    assert faults(page) == []

    page.goto("/accounts/logout/")
    press(page, "Sign Out")
    page.goto(link)
    check(page, "Create your account")
    for name, value in {"username": "erin", "password1": NEW_PASSWORD}.items():
        page.locator(f"[name={name}]").fill(value)
    page.locator("[name=password2]").fill(NEW_PASSWORD)
    press(page, "Create account")
    page.goto("/accounts/tokens/new/")
    page.get_by_label("What is it for?").fill("My script")
    page.get_by_label("Read conversations and chat").check()
    check(page, "New token")
    press(page, "Create token")
    assert page.locator("#secret").input_value().startswith("sayso_")
    assert page.reload().request.method == "GET"
    press(page, "Cancel", "link")
    check(page, "API tokens")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)


def test_the_policy_lets_a_browser_go_to_the_provider_and_back(sign_in, provider, site):
    provider.set_user("u1", preferred_username="dana", groups=["acme"])
    page = sign_in("customer")
    # The provider's own page would fetch a stylesheet from elsewhere.
    page.route(lambda url: not url.startswith("http://localhost:"), lambda route: route.abort())
    sign_out(page)
    press(page, "Continue with single sign-on", "link")
    page.locator("input[name=sub]").fill("u1")
    page.locator("input[name=sub]").press("Enter")
    expect(page.get_by_role("button", name="Account: dana")).to_be_visible()
