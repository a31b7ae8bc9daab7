from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from assistant.models import Conversation
from project.accounts import sessions
from project.accounts.models import User
from project.core.environment import origins_setting
from project.runtime import live
from tests.assistant.widget.support import SHOP, Widget, ask, who
from tests.project.accounts.support import signed_in
from tests.project.accounts.test_entrance import ANN, token


@pytest.fixture
def ann():
    widget = Widget()
    assert widget.identify().status_code == 200
    return widget


def is_live(credential):
    return bool(who(Widget(credential)).pk)


def test_a_credential_lasts_twelve_hours_however_it_is_used(ann):
    ends = Session.objects.get().expire_date
    assert abs(ends - timezone.now() - timedelta(hours=12)) < timedelta(minutes=5)
    page = ask(ann)["HX-Redirect"]
    ann.post(f"{page}hide/")
    assert "Conversation hidden" in ann.get("/").text
    assert Session.objects.get().expire_date == ends
    Session.objects.update(expire_date=timezone.now())
    assert ann.get(page).status_code == 401


def test_the_same_person_keeps_their_credential_until_it_nears_its_end(ann):
    first = ann.credential
    ann.identify()
    assert ann.credential == first
    session = the_session()
    session.set_expiry(timedelta(minutes=30))
    session.save()
    ann.identify()
    assert (is_live(first), who(ann).email) == (False, ANN)
    assert the_session().get_expiry_age() > 11 * 3600


def the_session():
    return Session.get_session_store_class()(Session.objects.get().pk)


@pytest.mark.parametrize(
    "ending",
    [
        lambda ann: ann.from_shop("sign-out"),
        lambda ann: ann.identify(sub="8", email="bob@example.com"),
        lambda ann: ann.identify(sub="8", email="bob@example.com", age=4000),
        lambda ann: ann.from_shop("identify", token="nonsense"),
        lambda ann: sessions.sign_out(who(ann)),
    ],
)
def test_it_is_revoked_on_the_server_with_its_stream(ann, ending, monkeypatch):
    held, person, sent = ann.credential, who(ann), []
    monkeypatch.setattr(live, "deliver", lambda topic, message: sent.append((topic, message.event)))
    ending(ann)
    assert not is_live(held)
    assert (live.user_topic(person.pk), "close") in sent


def test_a_token_works_once_and_only_with_the_secret(settings):
    once = token()
    assert [Widget().from_shop("identify", token=once).status_code for _ in "12"] == [200, 409]
    assert Widget().identify(key="x" * 64).status_code == 422
    settings.SAYSO_LINK_SECRET = ""
    assert Widget().from_shop("identify", token=token()).status_code == 404


def test_it_never_opens_a_staff_account(ann):
    widget = Widget()
    assert widget.identify(email="supervisor@example.com").status_code == 403
    assert widget.credential == "none"
    User.objects.get(email=ANN).groups.add(Group.objects.get(name="Supervisors"))
    assert not is_live(ann.credential)


def test_a_credential_and_a_cookie_do_not_stand_for_each_other(ann, settings):
    settings.SAYSO_VISITORS = False
    for cookie in [ann.credential, ann.credential[:40]]:
        browser = Client()
        browser.cookies["sessionid"] = cookie
        assert browser.get("/").status_code == 302
    admin = signed_in("admin")
    assert Widget(admin.session.session_key).get("/").status_code == 401
    assert admin.get("/", headers={"Sayso-Widget": "none"}).status_code == 401
    assert admin.post("/widget/sign-out/", headers={"Origin": SHOP}).status_code == 404
    assert admin.get("/").status_code == 200


def test_news_is_the_latest_unread_conversation_and_leaves_it_unread(ann):
    def news():
        return ann.get("/widget/news/", headers={"Origin": SHOP}).json()

    assert news() == {"follows": False, "unread": None}
    page = ask(ann)["HX-Redirect"]
    assert news() == news() == {"follows": True, "unread": page}
    ann.get(page)
    assert news() == {"follows": True, "unread": None}


def test_a_visitors_conversation_is_offered_to_whom_the_site_then_names():
    widget = Widget()
    page = ask(widget, "Do you ship to Peru?")["HX-Redirect"]
    as_visitor = widget.credential
    widget.identify()
    assert not is_live(as_visitor)
    assert "Do you ship to Peru?" in widget.get("/").text
    assert widget.post("/conversations/keep/", {"keep": "yes"})["HX-Redirect"] == page
    assert Conversation.objects.get().owner.email == ANN


def test_only_the_frame_may_be_framed_and_only_by_the_listed_origins(ann, client):
    frame = client.get("/widget/", {"origin": SHOP})
    assert f"frame-ancestors {SHOP}" in frame["Content-Security-Policy"].split("; ")
    assert "X-Frame-Options" not in frame
    for page in [ann.get("/"), client.get("/widget/", {"origin": f"{SHOP}.evil.example"})]:
        assert "frame-ancestors 'none'" in page["Content-Security-Policy"]


@pytest.mark.parametrize("origin", ["https://other.example", f"{SHOP}:8443", "null", ""])
def test_another_origin_is_not_answered(ann, client, origin):
    for browser, method in [(client, "OPTIONS"), (ann, "POST")]:
        response = browser.generic(method, "/widget/sign-out/", headers={"Origin": origin})
        assert (response.status_code, response.get("Access-Control-Allow-Origin")) == (404, None)
    assert is_live(ann.credential)


def test_with_no_origin_there_is_no_widget(ann, client, settings):
    settings.SAYSO_WIDGET_ORIGINS = []
    answers = [client.get("/widget.js"), client.get(f"/widget/?origin={SHOP}"), ann.get("/")]
    assert {answer.status_code for answer in answers} == {404}


def test_without_mail_the_widget_sends_people_to_the_sites_own_sign_in(settings):
    settings.SAYSO_SENDS_MAIL = False
    assert "Sign in to your account on this site" in Widget().get("/widget/sign-in/").text


def test_origins_are_kept_as_a_browser_writes_them(monkeypatch):
    monkeypatch.setenv("ORIGINS", "https://Shop.example:443/, http://a.localhost:8200")
    assert origins_setting("ORIGINS") == [SHOP, "http://a.localhost:8200"]
    for wrong in ["*", "https://*.example", "shop.example", f"{SHOP}/help", "http://shop.example"]:
        monkeypatch.setenv("ORIGINS", wrong)
        with pytest.raises(SystemExit, match="ORIGINS: Give origins"):
            origins_setting("ORIGINS")
