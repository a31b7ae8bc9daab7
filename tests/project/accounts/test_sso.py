import runpy
import time
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.test import Client
from django.utils import timezone

from project.accounts.entrance import admission
from project.accounts.fresh_sign_in import is_fresh
from project.accounts.models import User
from project.accounts.sso import lapse
from project.accounts.tokens import create_token, find_token
from project.runtime import live
from tests.project.accounts.support import NEW_PASSWORD, code_for, set_up_app, signed_in, who
from tests.support.driving import recorded, request_for
from tests.support.identity_provider import identity_provider
from tests.support.model_server import call
from tests.support.pages import words
from tests.support.servers import free_port

GROUPS = """{
    "leads": {"roles": ["Supervisors"]}, "risk": {"roles": ["Auditors"]}, "it": {"admin": true},
    "acme": {"tenant": "C-1"}, "globex": {"tenant": "C-2"}, "typo": {"roles": ["Auditers"]}
}"""


@pytest.fixture(scope="module")
def provider():
    with identity_provider() as provider:
        yield provider


@pytest.fixture(autouse=True)
def configure(provider, people, settings, monkeypatch):
    def from_environment(**changes):
        variables = {"URL": provider.url, "CLIENT_ID": "sayso", "CLIENT_SECRET": "s"}
        for name, value in (variables | {"GROUPS": GROUPS} | changes).items():
            monkeypatch.setenv(f"SAYSO_OIDC_{name}", value)
        for name, value in runpy.run_path("project/settings/accounts.py").items():
            if name.startswith(("SAYSO_OIDC", "SOCIALACCOUNT")):
                setattr(settings, name, value)

    from_environment()
    return from_environment


@pytest.fixture
def sso(provider, client):
    """Go to the provider and back, as someone of whom it says this."""

    def visit(*groups, subject="u1", browser=client, **claims):
        defaults = {"preferred_username": "dana", "email": "dana@example.com"}
        provider.set_user(subject, **defaults | {"email_verified": True, "groups": groups} | claims)
        there = browser.get("/accounts/sso/?next=/model/").url
        return browser.get(provider.answer(there, sub=subject))

    return visit


def dana():
    return User.objects.get(username="dana")


def has_fresh_sign_in(client):
    return is_fresh(client.get("/brand/logo").wsgi_request)


def test_a_first_sign_in_makes_an_account_with_its_groups_roles_and_tenant(sso, client):
    assert "/accounts/sso/" in client.get("/accounts/login/").text
    assert sso("leads", "acme", "unmapped").url == "/model/"
    user = dana()
    assert who(client) == "dana"
    assert (user.is_supervisor, user.is_staff, user.tenant.external_id) == (True, False, "C-1")
    assert recorded("user.sso_admitted")[0]["groups"] == ["leads", "acme"]


def test_every_sign_in_takes_away_what_the_groups_no_longer_give(sso):
    sso("leads", "it", "acme")
    assert dana().is_superuser
    sso("risk", browser=Client())
    user = dana()
    assert [group.name for group in user.groups.all()] == ["Auditors"]
    assert (user.is_superuser, user.is_staff, user.tenant) == (False, False, None)
    assert recorded("user.groups_changed")[-2]["removed"] == ["Supervisors"]
    assert recorded("user.changed")[-1]["changes"]["is_superuser"]["to"] is False


@pytest.mark.parametrize(
    ("groups", "claims", "why"),
    [
        (["unmapped"], {}, "no group that has access"),
        ([], {"groups": "cheerleads"}, "no group that has access"),
        (["acme", "globex"], {}, "more than one customer"),
        (["leads", "typo"], {}, "“Auditers”, which does not exist"),
        (["it"], {"email": "Admin@example.com", "email_verified": False}, "not verified"),
        (["it"], {"email": "admin@example.com", "email_verified": "false"}, "not verified"),
        (["leads"], {"email": "admin@example.com"}, "is an admin's"),
    ],
)
def test_a_refusal_is_explained_and_recorded_and_changes_no_account(
    sso, client, provider, groups, claims, why
):
    before = list(User.objects.values())
    refusal = sso(*groups, **claims)
    assert (refusal.status_code, who(client)) == (403, "")
    assert why in words(refusal)
    assert why in recorded("user.sign_in_failed")[0]["cause"]
    assert list(User.objects.values()) == before


def test_leaving_every_group_ends_roles_sessions_and_tokens(sso, client):
    sso("leads")
    token = create_token(dana(), actor=None)
    assert sso(browser=Client()).status_code == 403
    assert (dana().is_supervisor, who(client), find_token(token)) == (False, "", None)


def last_signed_in(**ago):
    User.objects.update(last_login=timezone.now() - timedelta(**ago))


@pytest.mark.parametrize(("group", "stays"), [("leads", 0), ("risk", 0), ("it", 0), ("acme", 1)])
def test_a_staff_session_lapses_after_twelve_hours(sso, client, group, stays):
    sso(group)
    with_password = signed_in("supervisor")
    last_signed_in(hours=11, minutes=59)
    assert who(client) == "dana"
    last_signed_in(hours=12)
    assert (who(client), who(with_password)) == ("dana" * stays, "supervisor")
    if not stays:
        assert client.get("/live/").status_code == 204


def test_confirming_at_the_provider_puts_the_lapse_off(sso):
    sso("leads")
    last_signed_in(hours=11)
    sso("leads", auth_time=int(time.time()))
    assert timezone.now() - dana().last_login < timedelta(hours=1)


def test_a_staff_token_works_only_until_the_lapse(sso, api, chat):
    request = request_for(chat.propose(call("post_letter", to="ann")))
    decision = {"decision": "approve", "digest": request.revision.digest}
    path = f"/approvals/{request.pk}"
    sso("leads")
    last_signed_in(hours=12)
    refused = api(dana(), "post", f"{path}/decisions", decision)
    assert (refused.status_code, refused.json()["code"]) == (403, "fresh_sign_in_required")
    assert api(dana(), "get", path).status_code == 403
    sso("leads", browser=Client())
    assert api(dana(), "get", path).json()["votes"] == []
    assert api(dana(), "post", f"{path}/decisions", decision).status_code == 200


@pytest.mark.parametrize(("group", "hours"), [("risk", 12), ("acme", 14 * 24)])
def test_the_lapse_covers_every_way_in_until_the_next_sign_in(sso, client, customer, group, hours):
    sso(group)
    linked, other = (create_token(user, actor=None) for user in [dana(), customer])

    def answer(token, path="/api/v1/conversations", method="GET"):
        return Client().generic(method, path, headers={"Authorization": f"Bearer {token}"})

    last_signed_in(hours=hours, minutes=-1)
    assert (answer(linked).status_code, who(client)) == (200, "dana")
    last_signed_in(hours=hours)
    for refused in [answer(linked), answer(linked, "/mcp", "POST")]:
        assert (refused.status_code, refused.json()["code"]) == (403, "fresh_sign_in_required")
    assert (answer(other).status_code, who(client)) == (200, "")
    sso(group)
    assert answer(linked).status_code == 200


def test_an_open_stream_is_closed_at_the_lapse(sso):
    sso("leads")
    topic = live.user_topic(dana().pk)

    @async_to_sync
    async def heard():
        with live.subscribe([topic]) as inbox:
            await sync_to_async(lapse.close_streams)()
            return [inbox.get_nowait().event for _ in range(inbox.qsize())]

    assert heard() == []
    last_signed_in(hours=12)
    assert heard() == ["close"]


def test_unlinking_ends_sessions_and_tokens(sso, client):
    sso("leads")
    token = create_token(dana(), actor=None)
    unlink = {"action": "unlink", "_selected_action": dana().pk}
    signed_in("admin").post("/admin/accounts/user/", unlink)
    assert (who(client), find_token(token)) == ("", None)


def test_a_deactivated_account_stays_out(sso):
    sso("leads")
    User.objects.filter(username="dana").update(is_active=False)
    assert "deactivated" in words(sso("leads", browser=Client()))


def test_a_verified_address_links_an_account_to_one_identity(sso, client):
    sso("leads", email="Supervisor@example.com")
    assert who(client) == "supervisor"
    other = sso("leads", subject="u2", email="supervisor@example.com", browser=Client())
    assert "another account" in words(other)


def test_a_taken_username_or_an_unverified_address_claims_nothing(sso, client):
    sso("leads", preferred_username="admin", email_verified=False)
    assert who(client).startswith("admin-")
    assert User.objects.get(username=who(client)).email == ""


def test_another_issuers_subject_is_another_person(sso, configure):
    sso("leads")
    with identity_provider() as other:
        configure(URL=other.url)
        other.set_user("u1", preferred_username="erin", groups=["acme"])
        browser = Client()
        browser.get(other.answer(browser.get("/accounts/sso/").url, sub="u1"))
    assert who(browser) == "erin"


def test_the_provider_is_the_only_way_into_a_linked_account(sso, client, settings, mailoutbox):
    settings.SAYSO_SENDS_MAIL = True
    sso("acme")
    assert client.get("/accounts/password/set/").status_code == 404
    Client().post("/accounts/password/reset/", {"email": "dana@example.com"})
    assert mailoutbox == []
    assert not admission.may_have_code("dana@example.com")
    user = dana()
    user.set_password(NEW_PASSWORD)
    user.save()
    assert who(signed_in("dana", NEW_PASSWORD)) == ""

    unlink = {"action": "unlink", "_selected_action": user.pk}
    signed_in("admin").post("/admin/accounts/user/", unlink)
    assert who(signed_in("dana", NEW_PASSWORD)) == "dana"
    assert recorded("user.sso_unlinked")[0]["actor"] == "admin"


def test_only_the_providers_word_that_it_just_asked_is_a_fresh_sign_in(sso, client):
    long_ago = int(time.time()) - 3600
    sso("leads", auth_time=long_ago)
    assert (who(client), has_fresh_sign_in(client)) == ("dana", False)
    assert client.get("/accounts/tokens/new/").url.startswith("/accounts/sso/confirm/?next=")
    assert "prompt=login" in client.get("/accounts/sso/").url

    assert "just signed in again" in words(sso("leads", auth_time=long_ago))
    assert "somebody else" in words(sso("leads", subject="u2", auth_time=int(time.time())))
    assert not has_fresh_sign_in(client)
    assert sso("leads", auth_time=int(time.time())).url == "/model/"
    assert has_fresh_sign_in(client)


def test_a_required_second_factor_follows_single_sign_on_too(sso, client, settings):
    settings.SAYSO_STAFF_SECOND_FACTOR = True
    sso("leads", auth_time=int(time.time()))
    assert client.get("/approvals/").url == "/accounts/2fa/"
    secret, browser = set_up_app(client), Client()
    step = sso("leads", browser=browser).url
    assert who(browser) == ""
    browser.post(step, {"code": code_for(secret, 1)})
    assert browser.get("/approvals/").status_code == 200


def test_a_cancelled_or_foreign_answer_signs_nobody_in(client, provider):
    provider.set_user("u1", groups=["leads"])
    denied = provider.answer(client.get("/accounts/sso/").url, action="deny")
    foreign = provider.answer(Client().get("/accounts/sso/").url, sub="u1")
    for answer in [denied, foreign]:
        assert "did not work" in words(client.get(answer))
    assert who(client) == ""


def test_a_provider_that_is_down_is_named(client, configure):
    configure(URL=f"http://127.0.0.1:{free_port()}")
    assert "could not be reached" in words(client.get("/accounts/sso/"))


@pytest.mark.parametrize(
    "change",
    [{"URL": "http://id.example.com"}, {"CLIENT_ID": ""}, {"GROUPS": '{"a": {"role": "x"}}'}],
)
def test_a_wrong_setting_stops_the_start(configure, change):
    with pytest.raises(SystemExit, match=f"SAYSO_OIDC_{min(change)}"):
        configure(**change)
