import re
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from project.accounts.models import ApiToken, User
from project.accounts.tokens import create_token, find_token
from project.api import api
from project.core.errors import ScopeError
from tests.project.accounts.support import age, signed_in, who
from tests.support.driving import recorded
from tests.support.pages import words

pytestmark = pytest.mark.usefixtures("people")

NEW = "/accounts/tokens/new/"


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_a_person_makes_a_token_sees_it_once_and_revokes_it(client):
    browser = signed_in("supervisor")
    made = browser.post(NEW, {"name": "Pager", "scopes": ["queue"], "days": 7})
    secret = re.search(r"sayso_[\w-]+", made.text)[0]
    assert "no-store" in made["Cache-Control"]
    assert client.get("/api/v1/approvals", headers=bearer(secret)).status_code == 200
    refused = client.get("/api/v1/assistants", headers=bearer(secret))
    assert (refused.status_code, refused.json()["code"]) == (403, "insufficient_scope")
    assert recorded("token.created")[0]["scopes"] == ["queue"]

    listed = browser.get("/accounts/tokens/")
    assert "Pager" in words(listed)
    assert secret not in listed.text
    revoke = f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/"
    assert signed_in("admin").post(revoke).status_code == 404
    browser.post(revoke)
    assert client.get("/api/v1/approvals", headers=bearer(secret)).status_code == 401


def test_a_token_needs_a_scope_an_expiry_and_a_fresh_sign_in():
    browser, form = signed_in("customer"), {"name": "x", "scopes": ["chat"], "days": 7}
    for wrong in [{"scopes": []}, {"scopes": ["decide"]}, {"days": 9999}]:
        assert browser.post(NEW, form | wrong).context["form"].errors
    age(browser)
    assert browser.post(NEW, form).url.startswith("/accounts/reauthenticate/")
    assert not ApiToken.objects.exists()


def test_an_expired_token_opens_nothing(client, customer):
    headers = bearer(create_token(customer, actor=None))
    ApiToken.objects.update(expires_at=timezone.now())
    assert client.get("/api/v1/assistants", headers=headers).status_code == 401
    assert client.post("/mcp", headers=headers).status_code == 401


def test_a_route_that_names_no_scope_is_closed(rf, admin):
    [default] = api.auth
    with pytest.raises(ScopeError):
        default(rf.get("/", headers=bearer(create_token(admin, actor=None))))


def test_the_command_prints_only_a_token_and_gives_tickets_and_refunds_only_if_asked(capsys):
    def token(*flags):
        call_command("token", "customer", *flags)
        found = find_token(capsys.readouterr().out.removesuffix("\n"))
        return set(found.scopes), round((found.expires_at - timezone.now()) / timedelta(days=1))

    assert token() == ({"chat", "mcp", "queue", "decide", "audit", "orders"}, 90)
    assert token("--scope", "tickets", "--scope", "mcp", "--days", "2") == ({"tickets", "mcp"}, 2)
    with pytest.raises(CommandError, match="1 to 365"):
        token("--days", "0")


def test_sending_the_form_again_makes_no_second_token():
    browser, form = signed_in("customer"), {"name": "x", "scopes": ["chat"], "days": 7}
    browser.post(NEW, form)
    assert "already have a token with this name" in words(browser.post(NEW, form))
    assert ApiToken.objects.count() == 1


def test_reactivating_an_account_revives_no_token_or_session(customer):
    browser, secret = signed_in("customer"), create_token(customer, actor=None)
    for is_active in [False, True]:
        User.objects.filter(pk=customer.pk).update(is_active=is_active)
    assert (find_token(secret), who(browser)) == (None, "")
    assert len(recorded("token.revoked")) == 1
    assert who(signed_in("customer")) == "customer"


def test_no_agent_gets_a_token_that_could_decide(client, supervisor, customer):
    def list_tools(user, **terms):
        headers = bearer(create_token(user, actor=None, **terms)) | {"Accept": "application/json"}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        return client.post("/mcp", body, "application/json", headers=headers)

    refused = list_tools(supervisor)
    assert refused.status_code == 403
    assert refused.json()["detail"].endswith("sayso token supervisor --scope mcp")
    assert "tools" in list_tools(supervisor, scopes=["mcp"]).json()["result"]
    assert "tools" in list_tools(customer).json()["result"]
    both = {"name": "x", "scopes": ["mcp", "decide"], "days": 7}
    assert "cannot also decide" in words(signed_in("supervisor").post(NEW, both))
