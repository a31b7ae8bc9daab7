import json
from hashlib import sha256

import pytest
from allauth.mfa.models import Authenticator
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.cache import cache
from django.core.management import CommandError, call_command
from django.test import Client
from fido2 import webauthn
from fido2.cose import ES256
from fido2.utils import websafe_decode, websafe_encode

from project.accounts import authenticators
from project.accounts.entrance import admission
from project.accounts.tokens import create_token
from tests.project.accounts.support import age, code_for, set_up_app, signed_in, who
from tests.support.driving import recorded, request_for
from tests.support.model_server import call
from tests.support.pages import words
from tests.support.site import PASSWORD

pytestmark = pytest.mark.usefixtures("people")

SET_UP, SHOW, STEP = (
    "/accounts/2fa/",
    "/accounts/2fa/reauthenticate/",
    "/accounts/2fa/authenticate/",
)
BARRED = (403, "second_factor_required")


@pytest.fixture
def required(settings):
    settings.SAYSO_STAFF_SECOND_FACTOR = True


def test_with_an_app_a_password_or_an_emailed_code_is_not_enough():
    assert admission.may_have_code("customer@example.com")
    secret = set_up_app(signed_in("customer"))
    assert not admission.may_have_code("customer@example.com")
    browser = signed_in("customer")
    browser.post(STEP, {"code": "wrong"})
    assert who(browser) == ""
    browser.post(STEP, {"code": code_for(secret, 1)})
    assert who(browser) == "customer"
    assert {e["factor"] for e in recorded("user.factor_added")} == {"totp", "recovery_codes"}
    assert recorded("user.sign_in_failed")[0]["subject"] == "customer"


def test_staff_get_no_page_until_they_set_one_up(required):
    assert signed_in("customer").get("/").status_code == 200
    for username in ["supervisor", "auditor", "admin"]:
        browser = signed_in(username)
        for path in ["/", "/approvals/", "/audit/", "/admin/", "/accounts/tokens/new/", "/none"]:
            assert browser.get(path).url == browser.post(path).url == SET_UP
        assert browser.get("/live/").status_code == 204
        assert browser.get("/model/", headers={"HX-Request": "true"})["HX-Redirect"] == SET_UP
        assert "live.js" not in browser.get(SET_UP).text
        set_up_app(browser)
        assert browser.get("/approvals/").status_code == 200


def test_an_older_session_must_show_the_factor_and_cannot_add_its_own(required):
    older = signed_in("supervisor")
    secret = set_up_app(signed_in("supervisor"))
    for path in ["/approvals/", f"{SET_UP}webauthn/add/", f"{SET_UP}recovery-codes/"]:
        assert older.get(path).url == SHOW
    older.post(SHOW, {"code": code_for(secret, 1)})
    assert older.get("/approvals/").status_code == 200


def refusal_of(token):
    response = Client().get("/api/v1/assistants", headers={"Authorization": f"Bearer {token}"})
    return None if response.status_code == 200 else (response.status_code, response.json()["code"])


def test_a_token_from_before_the_requirement_approves_nothing(chat, supervisor, settings, client):
    request = request_for(chat.propose(call("post_letter", to="ann")))
    headers = {"Authorization": f"Bearer {create_token(supervisor, actor=None)}"}
    settings.SAYSO_STAFF_SECOND_FACTOR = True
    vote = {"decision": "approve", "digest": request.current.digest}
    for path in [f"/api/v1/approvals/{request.pk}/decisions", "/mcp"]:
        refused = client.post(path, vote, "application/json", headers=headers)
        assert (refused.status_code, refused.json()["code"]) == BARRED
    assert recorded("request.voted") == []


@pytest.mark.parametrize("username", ["supervisor", "auditor", "admin"])
def test_a_staff_token_works_only_behind_a_factor_that_is_older(people, settings, username):
    user = people[username]
    older = create_token(user, actor=None)
    assert refusal_of(older) is None
    settings.SAYSO_STAFF_SECOND_FACTOR = True
    assert refusal_of(older) == BARRED
    set_up_app(signed_in(username))
    newer = create_token(user, actor=None)
    assert (refusal_of(older), refusal_of(newer)) == (BARRED, None)
    authenticators.remove_all(user, actor=None)
    assert refusal_of(newer) == BARRED


def test_a_customers_token_needs_no_factor_until_they_are_staff(required, customer, supervisor):
    token = create_token(customer, actor=None)
    assert refusal_of(token) is None
    customer.groups.set(supervisor.groups.all())
    assert refusal_of(token) == BARRED


def test_the_command_makes_no_token_that_would_be_refused(required, supervisor, capsys):
    with pytest.raises(CommandError, match="must first set up a second factor"):
        call_command("token", "supervisor")
    assert not supervisor.tokens.exists()
    set_up_app(signed_in("supervisor"))
    call_command("token", "supervisor")
    assert refusal_of(capsys.readouterr().out.strip()) is None


@pytest.mark.parametrize("is_framed", [False, True])
def test_a_passkey_in_another_sites_frame_is_refused(is_framed):
    browser, add = signed_in("supervisor"), f"{SET_UP}webauthn/add/"
    options = browser.get(add).context["js_data"]["creation_options"]["publicKey"]
    key = ES256.from_cryptography_key(ec.generate_private_key(ec.SECP256R1()).public_key())
    flag = webauthn.AuthenticatorData.FLAG
    data = webauthn.AuthenticatorData.create(
        sha256(b"testserver").digest(),
        flag.UP | flag.UV | flag.AT,
        0,
        webauthn.AttestedCredentialData.create(bytes(16), b"key", key),
    )
    asked = webauthn.CollectedClientData.create(
        "webauthn.create", websafe_decode(options["challenge"]), "https://testserver", is_framed
    )
    response = {
        "clientDataJSON": websafe_encode(asked),
        "attestationObject": websafe_encode(webauthn.AttestationObject.create("none", data, {})),
    }
    credential = {"id": "a2V5", "rawId": "a2V5", "type": "public-key", "response": response}
    browser.post(add, {"name": "Mine", "credential": json.dumps(credential)})
    assert Authenticator.objects.filter(type="webauthn").exists() != is_framed


def test_changing_factors_takes_a_fresh_sign_in():
    browser = signed_in("supervisor")
    age(browser)
    assert browser.get(f"{SET_UP}totp/activate/").url.startswith("/accounts/reauthenticate/")


def test_an_admin_removes_a_lost_factor_without_seeing_it(required, supervisor):
    set_up_app(theirs := signed_in("supervisor"))
    set_up_app(admins := signed_in("admin"))
    assert admins.get("/admin/mfa/authenticator/").status_code == 404
    form = {"action": "remove_second_factors", "_selected_action": supervisor.pk}
    admins.post("/admin/accounts/user/", form)
    assert theirs.get("/approvals/").url == SET_UP
    assert {e["actor"] for e in recorded("user.factor_removed")} == {"admin"}


def test_the_admins_own_form_signs_nobody_in():
    for browser, before in [(Client(), ""), (signed_in("admin"), "admin")]:
        browser.post("/admin/login/", {"username": "admin", "password": PASSWORD})
        assert who(browser) == before
    assert len(recorded("user.signed_in")) == 1


def test_the_admin_changes_a_password_on_the_same_page_as_everyone():
    assert signed_in("admin").post("/admin/password_change/").url == "/accounts/password/change/"


def test_five_wrong_passwords_lock_that_account_for_a_while_from_any_address(client):
    for attempt in range(5):
        form = {"login": "supervisor", "password": "wrong"}
        client.post("/accounts/login/", form, REMOTE_ADDR=f"127.0.1.{attempt}")
    refused = client.post("/accounts/login/", {"login": "Supervisor", "password": PASSWORD})
    assert "Too many failed login attempts" in words(refused)
    assert who(signed_in("customer")) == "customer"


def test_other_peoples_attempts_do_not_crowd_out_a_lock():
    for _ in range(5):
        signed_in("supervisor", "wrong")
    cache.set_many({f"attempt:{n}": n for n in range(1000)})
    assert who(signed_in("supervisor")) == ""


def test_ten_failures_lock_an_address_whatever_the_account():
    for attempt in range(10):
        signed_in(f"guess{attempt}")
    assert who(signed_in("customer")) == ""


def test_codes_cannot_be_guessed_without_end():
    secret = set_up_app(signed_in("supervisor"))
    browser = signed_in("supervisor")
    for _ in range(5):
        browser.post(STEP, {"code": "wrong"})
    assert "Too many" in words(browser.post(STEP, {"code": code_for(secret, 1)}))


def test_resets_are_limited_and_a_failing_mail_server_gives_nothing_away(client, smtp):
    async def refuse(message):
        return "550 No"

    smtp.on_message = refuse
    form = {"email": "customer@example.com"}
    statuses = [client.post("/accounts/password/reset/", form).status_code for _ in range(6)]
    assert statuses == [302] * 5 + [429]
    assert len(smtp.messages) == 5
