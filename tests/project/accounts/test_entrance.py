import re
import time
import uuid
from datetime import date, timedelta

import jwt
import pytest
from django.contrib import auth
from django.contrib.auth.models import Group, Permission
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from project.accounts.customers import Customer, ensure_tenants, tenants_of
from project.accounts.entrance import codes, links
from project.accounts.models import SignInCode, Tenant, User
from project.audit.models import Event
from project.core.errors import ConflictError, InvalidError
from project.runtime import outbox
from tests.support.driving import Chat, approve, together
from tests.support.model_server import call, say

SECRET = "s" * 64
ANN = "ann@example.com"
pytestmark = pytest.mark.usefixtures("people")


@pytest.fixture(autouse=True)
def secret(settings):
    settings.SAYSO_LINK_SECRET = SECRET


def token(key=SECRET, algorithm="HS256", age=0, lasts=300, **claims):
    issued = int(time.time()) - age
    usual = {"aud": "sayso", "sub": "7", "email": ANN, "jti": uuid.uuid4().hex}
    usual |= {"iat": issued, "exp": issued + lasts}
    return jwt.encode({k: v for k, v in (usual | claims).items() if v is not None}, key, algorithm)


def link(**options):
    return f"/accounts/link/?token={token(**options)}"


def signed_in(client):
    user = auth.get_user(client)
    return user if user.is_authenticated else None


def by_link(client=None, **options):
    client = client or Client()
    client.post(link(**options))
    return signed_in(client)


def mailed_code(client, smtp, email):
    smtp.messages.clear()
    client.post("/accounts/code/", {"email": email})
    outbox.deliver(codes.MAIL)
    return smtp.messages and re.search(r"\d{8}", smtp.messages[0].get_content())[0]


def enter(client, code):
    client.post("/accounts/code/enter/", {"code": code})
    return signed_in(client)


def by_code(smtp, email):
    client = Client()
    return enter(client, mailed_code(client, smtp, email) or "12345678")


def imported(*details, **named):
    customer = Customer(*details, **named)
    return Tenant.objects.get(pk=ensure_tenants([customer])[customer.key])


# Signed links


def test_a_link_creates_and_signs_in_a_customer(client):
    tenant = imported("7")
    user = by_link(client, sub=7, email="Ann@Example.com", name="Ann van Dam")
    assert (user.tenant, user.verified_email, str(user)) == (tenant, ANN, "Ann van Dam")
    assert not user.has_usable_password()
    assert client.get("/").status_code == 200
    assert Event.objects.filter(kind="customer.admitted", actor_id=user.pk).exists()
    assert by_link() == user


def test_fetching_a_link_neither_signs_in_nor_uses_it_up():
    url, browser = link(), Client(enforce_csrf_checks=True)
    assert ANN in browser.get(url).text
    assert browser.post(url).status_code == 403
    assert not User.objects.filter(email=ANN).exists()
    browser.post(url, {"csrfmiddlewaretoken": browser.cookies["csrftoken"].value})
    assert signed_in(browser).email == ANN


def test_a_link_works_once(client):
    url = link()
    Client().post(url)
    assert "already been used" in client.post(url).text
    assert signed_in(client) is None


def test_a_link_works_once_in_the_same_instant():
    once = token()
    outcomes = together(lambda: links.redeem(once), lambda: links.redeem(once))
    assert {type(outcome) for outcome in outcomes} == {User, ConflictError}


def test_two_first_visits_at_once_make_one_account():
    first, second = together(lambda: links.redeem(token()), lambda: links.redeem(token()))
    assert first == second


def test_whoever_is_signed_in_already_goes_straight_on(client):
    by_link(client)
    assert client.get(link()).url == "/"
    assert "out." in client.get(link(sub="8")).text


@pytest.mark.parametrize(
    "options",
    [
        {"key": "x" * 64},
        {"algorithm": "HS512"},
        {"algorithm": "none", "key": None},
        {"age": 400},
        {"age": -400},
        {"lasts": 3600},
        {"aud": "another-app"},
        *({claim: None} for claim in ["aud", "exp", "iat", "jti", "email"]),
        {"exp": float("inf")},
        {"email": "ann"},
        {"email": "\N{KELVIN SIGN}im@example.com"},
        {"email_verified": False},
        {"sub": "7\x00"},
        {"sub": ["7"]},
    ],
    ids=str,
)
def test_a_faulty_link_is_refused(client, options):
    assert client.post(link(**options)).status_code == 422
    assert signed_in(client) is None


def test_without_a_secret_there_are_no_links(client, settings):
    settings.SAYSO_LINK_SECRET = ""
    assert client.post(link()).status_code == 404


def test_colleagues_share_a_tenant_but_not_an_account():
    ann, bob = by_link(), by_link(email="bob@example.com")
    assert str(bob) == "bob@example.com"
    assert (ann == bob, ann.tenant == bob.tenant) == (False, True)


@pytest.mark.parametrize("sub", [0, "0", 0.0, -1, " Guest ", "null", "None", "undefined"])
def test_an_id_that_every_guest_has_is_no_id(sub):
    ann, bob = by_link(sub=sub), by_link(sub=sub, email="bob@example.com")
    assert not set(tenants_of(ann)) & set(tenants_of(bob))
    assert ann.tenant == imported(email=ANN)


def test_one_address_under_two_ids_is_two_customers():
    assert not set(tenants_of(by_link())) & set(tenants_of(by_link(sub="8")))


def test_a_guest_who_gains_an_id_keeps_their_account_and_orders(smtp):
    as_guest = imported(email=ANN)
    guest = by_code(smtp, ANN)
    member = by_link()
    assert member == guest
    assert set(tenants_of(member)) == {as_guest, Tenant.objects.get(external_id="7")}


def test_a_guests_request_still_runs_after_they_gain_an_id(model, supervisor):
    letter = Chat(by_link(sub=None), model).propose(call("post_letter", to=ANN))
    by_link()
    model.script(say("Sent."))
    approve(letter, supervisor)
    assert letter.state == "succeeded"


def test_a_guests_link_does_not_take_an_account_from_its_id():
    member = by_link()
    assert by_link(sub=None).tenant.external_id == ""
    assert by_link() == member


# Both


def any_permission():
    return Permission.objects.get(codename="view_rule")


def in_group_with_a_permission(user):
    user.groups.create(name="Readers").permissions.add(any_permission())


POWERS = {
    "staff": lambda user: User.objects.filter(pk=user.pk).update(is_staff=True),
    "superuser": lambda user: User.objects.filter(pk=user.pk).update(is_superuser=True),
    "supervisor": lambda user: user.groups.add(Group.objects.get(name="Supervisors")),
    "auditor": lambda user: user.groups.add(Group.objects.get(name="Auditors")),
    "permission": lambda user: user.user_permissions.add(any_permission()),
    "group's permission": in_group_with_a_permission,
    "deactivated": lambda user: User.objects.filter(pk=user.pk).update(is_active=False),
}


@pytest.mark.parametrize("power", POWERS)
def test_no_link_code_or_session_of_theirs_reaches_an_account_with_power(client, smtp, power):
    user, waiting = by_link(client), Client()
    earlier_code = mailed_code(waiting, smtp, ANN)
    POWERS[power](user)
    assert signed_in(client) is None
    assert enter(waiting, earlier_code) is None
    assert not mailed_code(Client(), smtp, ANN)
    assert Client().post(link()).status_code == Client().post(link(sub="8")).status_code == 403
    assert User.objects.filter(email=ANN).count() == 1


def test_a_group_with_no_permission_is_no_power():
    by_link().groups.create(name="Wholesale")
    assert by_link()


@pytest.mark.parametrize("path", ["tokens/new/", "2fa/totp/activate/", "2fa/webauthn/add/"])
def test_such_a_session_makes_nothing_that_would_outlast_it(client, path):
    by_link(client)
    form = {"name": "Mine", "scopes": ["chat"], "days": 365}
    assert client.post(f"/accounts/{path}", form).status_code == 403


def test_such_an_account_cannot_give_itself_a_password(client, smtp):
    by_link(client)
    assert client.get("/accounts/password/set/").status_code == 404
    Client().post("/accounts/password/reset/", {"email": ANN})
    assert smtp.messages == []


# Emailed codes


def test_an_imported_customer_signs_in_by_code(client, smtp):
    tenant = imported("7", ANN)
    code = mailed_code(client, smtp, " Ann@Example.com ")
    assert not User.objects.filter(email=ANN).exists()
    assert enter(client, f"{code[:4]} {code[4:]}").tenant == tenant


def test_a_customer_whom_an_admin_added_gets_their_own_account(smtp, customer):
    imported(email=customer.email)
    assert by_code(smtp, customer.email) == customer


def test_a_former_address_no_longer_gets_a_code(smtp):
    imported("7", "old@example.com", as_of=date(2020, 1, 1))
    assert by_code(smtp, "old@example.com")
    by_link()
    assert by_code(smtp, "old@example.com") is None
    assert by_code(smtp, ANN)


def test_known_and_unknown_addresses_get_the_same_pages_for_the_same_work(smtp):
    imported("7", ANN)
    seen = []
    for email in [ANN, "bob@example.com", "admin@example.com"]:
        client = Client()
        with CaptureQueriesContext(connection) as queries:
            asked = client.post("/accounts/code/", {"email": email}, follow=True)
        work = len(queries)
        outbox.deliver(codes.MAIL)
        guessed = client.post("/accounts/code/enter/", {"code": "1"})
        seen.append((work, re.sub(rf'{email}|value="\w{{64}}"', "", asked.text + guessed.text)))
    assert seen[0] == seen[1] == seen[2]
    assert [message["To"] for message in smtp.messages] == [ANN]


def test_a_code_works_once_and_only_where_it_was_asked_for(client, smtp):
    imported("7", ANN)
    elsewhere = Client()
    mailed_code(elsewhere, smtp, ANN)
    code = mailed_code(client, smtp, ANN)
    asked_id = client.session["code"]["id"]
    assert enter(elsewhere, code) is None
    assert enter(client, code)
    with pytest.raises(InvalidError):
        codes.redeem(asked_id, code)


@pytest.mark.parametrize(
    ("wrong", "minutes", "works"), [(4, 9, True), (5, 0, False), (0, 11, False)]
)
def test_a_code_ends_after_five_guesses_or_ten_minutes(client, smtp, wrong, minutes, works):
    imported("7", ANN)
    code = mailed_code(client, smtp, ANN)
    SignInCode.objects.update(created_at=timezone.now() - timedelta(minutes=minutes))
    for _ in range(wrong):
        enter(client, "0")
    assert bool(enter(client, code)) == works


def test_an_address_is_forgotten_once_it_counts_towards_no_limit():
    old, new = codes.ask("old@example.com"), codes.ask(ANN)
    SignInCode.objects.filter(pk=old.pk).update(created_at=timezone.now() - timedelta(hours=25))
    codes.forget_old()
    assert SignInCode.objects.get() == new


def test_asking_is_limited_for_each_address_and_each_client(client, smtp):
    def ask(email):
        return client.post("/accounts/code/", {"email": email}).status_code

    assert [ask(ANN) for _ in range(4)] == [302, 302, 302, 429]
    assert [ask(f"{n}@example.com") for n in range(17)][-2:] == [302, 429]


@pytest.mark.parametrize(
    ("asked", "led"), [("/conversations/", "/conversations/"), ("//x.test", "/")]
)
def test_a_code_leads_on_only_within_the_site(client, smtp, customer, asked, led):
    client.post(f"/accounts/code/?next={asked}", {"email": customer.email})
    outbox.deliver(codes.MAIL)
    code = re.search(r"\d{8}", smtp.messages[0].get_content())[0]
    assert client.post("/accounts/code/enter/", {"code": code}).url == led
