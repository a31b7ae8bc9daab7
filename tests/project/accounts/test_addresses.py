"""What a change of address takes from whoever had the former one."""

import re

import pytest
from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from django.test import Client

from assistant.helpdesk.access import own_orders
from assistant.helpdesk.actions import imports
from assistant.privacy.erasure import erase_person
from project.accounts import invitations
from project.accounts.models import Tenant, User
from project.accounts.tokens import create_token, find_token
from project.audit.models import Payload
from project.web.localisation import site_today
from tests.project.accounts import support
from tests.project.accounts.support import NEW_PASSWORD, set_up_app, who
from tests.project.accounts.test_entrance import ANN, SECRET, by_code, by_link, enter, mailed_code
from tests.support.driving import Chat, approve, recorded
from tests.support.model_server import call, say
from tests.support.pages import words

WRONG, BOB = "anne@example.com", "bob@example.com"


@pytest.fixture(autouse=True)
def entrances(people, settings, smtp):
    settings.SAYSO_LINK_SECRET = SECRET


@pytest.fixture
def staff(admin):
    return support.signed_in("admin")


def orders(email, customer_id="7"):
    header = "Order ID,Customer ID,Email,Status,Order date,Total"
    return [("orders.csv", f"{header}\nA-1,{customer_id},{email},paid,{site_today()},9".encode())]


def load(*details):
    return imports.import_files(orders(*details), actor=None)


def with_code(smtp, email):
    browser = Client()
    return browser, enter(browser, mailed_code(browser, smtp, email))


def edit_tenant(staff, tenant, **fields):
    form = {"name": tenant.name, "external_id": tenant.external_id, "email": tenant.email}
    return staff.post(f"/admin/accounts/tenant/{tenant.pk}/change/", form | fields, follow=True)


def edit_account(staff, user, email):
    form = {"username": user.username, "is_active": "on", "tenant": user.tenant_id, "email": email}
    return staff.post(f"/admin/accounts/user/{user.pk}/change/", form, follow=True)


def reset_link(smtp, email):
    smtp.messages.clear()
    Client().post("/accounts/password/reset/", {"email": email})
    return smtp.messages and re.search(r"/accounts/\S+", smtp.messages[0].get_content())[0]


def follow_reset(link):
    browser = Client()
    if form := browser.get(link).get("Location"):
        browser.post(form, {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD})


@pytest.mark.parametrize("way", ["import", "api", "admin", "link"])
def test_a_correction_ends_the_session_tokens_and_orders(smtp, staff, admin, api, way):
    load(WRONG)
    browser, stranger = with_code(smtp, WRONG)
    token = create_token(stranger, actor=None)
    assert own_orders(stranger).count() == 1

    body = {"customer_id": "7", "customer_email": ANN}
    {
        "import": lambda: imports.import_files(orders(ANN), actor=admin),
        "api": lambda: api(admin, "put", "/orders/A-1", body),
        "admin": lambda: edit_tenant(staff, stranger.tenant, email=ANN),
        "link": by_link,
    }[way]()

    stranger.refresh_from_db()
    assert (who(browser), find_token(token), own_orders(stranger).count()) == ("", None, 0)
    assert by_code(smtp, WRONG) is None
    assert own_orders(by_code(smtp, ANN)).count() == 1
    [event] = recorded("tenant.changed")
    assert event["changes"] == {"email": {"from": WRONG, "to": ANN}}
    assert event.get("actor") == (None if way == "link" else "admin")


def test_a_guests_correction_does_so_even_after_a_link(client, staff):
    load(WRONG, "")
    stranger = by_link(client, sub=None, email=WRONG)
    edit_tenant(staff, stranger.tenant, email=ANN)
    stranger.refresh_from_db()
    assert (who(client), own_orders(stranger).count()) == ("", 0)


def test_correcting_the_account_corrects_its_tenant(smtp, staff):
    load(WRONG)
    browser, user = with_code(smtp, WRONG)
    edit_account(staff, user, ANN)
    assert (who(browser), by_code(smtp, WRONG), by_code(smtp, ANN)) == ("", None, user)


def test_a_correction_that_would_merge_two_guests_is_refused(smtp, staff):
    load(WRONG, "")
    Tenant.objects.create(name="Ann", email=ANN)
    refusal = edit_account(staff, by_code(smtp, WRONG), ANN)
    assert "Another customer with no id has this address" in words(refusal)


def test_the_strangers_waiting_request_does_not_run(smtp, model, supervisor):
    load(WRONG)
    letter = Chat(by_code(smtp, WRONG), model).propose(call("post_letter", to=WRONG))
    load(ANN)
    model.script(say("No."))
    approve(letter, supervisor)
    assert letter.state == "refused"


def test_an_address_that_comes_back_gets_its_account_but_not_its_session(smtp):
    load(ANN)
    browser, ann = with_code(smtp, ANN)
    load(BOB)
    load(ANN)
    assert (by_code(smtp, ANN), who(browser)) == (ann, "")


def test_colleagues_links_sign_nobody_out(client):
    ann, bobs = by_link(client), Client()
    bob = by_link(bobs, email=BOB)
    by_link(email="carol@example.com")
    load("dan@example.com")
    assert (who(client), who(bobs)) == (ann.username, bob.username)


def test_whoever_a_link_vouched_for_needs_only_another_link(client, model, supervisor):
    ann = by_link(client)
    letter = Chat(ann, model).propose(call("post_letter", to=ANN))
    load(BOB)
    model.script(say("Sent."))
    approve(letter, supervisor)
    assert (who(client), letter.state, by_link()) == ("", "succeeded", ann)


def test_a_link_with_the_wrong_address_shelters_no_code(smtp):
    by_link(email=WRONG)
    browser, _user = with_code(smtp, WRONG)
    by_link(email=WRONG)
    by_link()
    assert who(browser) == ""


def test_an_account_that_an_admin_made_keeps_its_tenant_and_is_named(staff, customer):
    edit_tenant(staff, customer.tenant, email=customer.email)
    page = edit_tenant(staff, customer.tenant, email=ANN, external_id="9")
    assert "“customer” keeps the former address" in words(page)
    assert User.objects.get(pk=customer.pk).tenant == customer.tenant
    assert {"external_id": {"from": "", "to": "9"}} in [
        event["changes"] for event in recorded("tenant.changed")
    ]


def test_reports_count_changes_of_address(api, admin):
    load(WRONG)
    for report in [imports.preview(orders(ANN), actor=None), load(ANN)]:
        assert report["sections"][0]["changed"] == 1
        assert report["notes"][0].startswith("1 customer gets another email address")
    assert recorded("records.imported")[-1]["readdressed"] == 1
    again = load(ANN)
    assert (again["sections"][0]["changed"], again["notes"]) == (0, [])
    body = {"customer_id": "7", "customer_email": BOB}
    results = [api(admin, "put", "/orders/A-1", body).json()["result"] for _ in range(2)]
    assert results == ["changed", "unchanged"]


def test_an_erased_address_leaves_the_record_of_changes():
    load(WRONG)
    erase_person(by_link())
    assert not Payload.objects.filter(text__icontains=ANN).exists()


# Password resets


def test_asking_for_a_reset_does_not_bar_a_second_factor(smtp):
    assert reset_link(smtp, "supervisor@example.com")
    set_up_app(support.signed_in("supervisor"))
    assert Authenticator.objects.filter(type="totp").exists()
    assert not EmailAddress.objects.exists()


def test_only_the_present_address_resets_a_password(smtp, staff, customer):
    browser, earlier = support.signed_in("customer"), reset_link(smtp, customer.email)
    edit_account(staff, customer, "Ann@example.com")
    follow_reset(earlier)
    assert (who(browser), who(support.signed_in("customer"))) == ("", "customer")
    assert not reset_link(smtp, "customer@example.com")
    follow_reset(reset_link(smtp, ANN))
    assert who(support.signed_in("customer", NEW_PASSWORD)) == "customer"


@pytest.mark.parametrize("way", ["reset", "invitation"])
def test_a_password_that_came_by_the_former_address_goes_with_it(smtp, staff, admin, customer, way):
    if way == "reset":
        follow_reset(reset_link(smtp, (user := customer).email))
    else:
        terms = {"groups": [], "tenant": customer.tenant, "is_admin": False}
        (user := User(username="anne")).set_password(NEW_PASSWORD)
        invitations.accept(invitations.invite(WRONG, **terms, actor=admin), user)
    set_up_app(support.signed_in(user.username, NEW_PASSWORD))
    assert Authenticator.objects.exists()
    assert "they need a new one" in words(edit_account(staff, user, ANN))
    assert who(support.signed_in(user.username, NEW_PASSWORD)) == ""
    assert not Authenticator.objects.exists()
