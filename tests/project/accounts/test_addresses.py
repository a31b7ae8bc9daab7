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
from project.accounts.entrance import admission
from project.accounts.models import Invitation, Tenant, User
from project.accounts.tokens import create_token, find_token
from project.audit.models import Payload
from project.web.localisation import site_today
from tests.project.accounts import support
from tests.project.accounts.support import NEW_PASSWORD, set_up_app, who
from tests.project.accounts.test_admin import edit
from tests.project.accounts.test_entrance import ANN, SECRET, by_code, by_link, enter, mailed_code
from tests.project.web.test_admin_edits import opened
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


def test_an_account_that_an_admin_made_loses_only_the_address_if_that_let_nobody_in(
    smtp, staff, customer
):
    edit_tenant(staff, customer.tenant, email=customer.email)
    page = edit_tenant(staff, customer.tenant, email=ANN, external_id="9")
    assert "“customer” had the former address" in words(page)
    assert User.objects.get(pk=customer.pk).tenant == customer.tenant
    assert (by_code(smtp, customer.email), who(support.signed_in("customer"))) == (None, "customer")
    assert {"external_id": {"from": "", "to": "9"}} in [
        event["changes"] for event in recorded("tenant.changed")
    ]


@pytest.mark.parametrize("way", ["code", "reset"])
def test_an_import_shuts_a_stranger_out_of_an_account_that_an_admin_made(
    smtp, staff, customer, customer2, way
):
    wrong = customer.email
    edit_tenant(staff, customer.tenant, email=wrong, external_id="7")
    User.objects.filter(pk=customer2.pk).update(tenant=customer.tenant)
    colleagues, _user = with_code(smtp, customer2.email)
    if way == "code":
        browser, _user = with_code(smtp, wrong)
    else:
        follow_reset(reset_link(smtp, wrong))
        browser = support.signed_in("customer", NEW_PASSWORD)
    assert who(browser) == "customer"

    load(ANN)

    customer.refresh_from_db()
    assert (who(browser), own_orders(customer).count(), by_code(smtp, wrong)) == ("", 0, None)
    assert not reset_link(smtp, wrong)
    assert who(support.signed_in("customer", NEW_PASSWORD)) == ""
    assert who(colleagues) == customer2.username


@pytest.mark.parametrize("is_made_by_admin", [True, False])
def test_what_was_set_up_after_a_code_goes_with_the_address(smtp, is_made_by_admin):
    load(WRONG)
    if is_made_by_admin:
        User.objects.create_user("anne", WRONG, tenant=Tenant.objects.get(external_id="7"))
    browser, user = with_code(smtp, WRONG)
    browser.post("/accounts/password/set/", {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD})
    assert User.objects.get(pk=user.pk).has_usable_password() == is_made_by_admin
    Authenticator.objects.create(user=user, type="webauthn", data={})
    load(ANN)
    assert not User.objects.get(pk=user.pk).has_usable_password()
    assert not Authenticator.objects.exists()


# Orders that pass to another customer


@pytest.mark.parametrize("way", ["import", "api", "admin"])
def test_correcting_a_guests_only_order_shuts_the_stranger_out(smtp, staff, admin, api, way):
    load(WRONG, "")
    browser, stranger = with_code(smtp, WRONG)
    token, guest = create_token(stranger, actor=None), stranger.tenant
    path = f"/admin/helpdesk/order/{own_orders(stranger).get().pk}/change/"
    ann = Tenant.objects.create(name="Ann", email=ANN)
    {
        "import": lambda: load(ANN, ""),
        "api": lambda: api(admin, "put", "/orders/A-1", {"customer_email": ANN}),
        "admin": lambda: staff.post(path, opened(staff, path) | {"tenant": ann.pk}),
    }[way]()

    assert (who(browser), find_token(token), by_code(smtp, WRONG)) == ("", None, None)
    event = recorded("tenant.changed")[0]
    assert (event["orders"], event["changes"]["email"]) == (["A-1"], {"from": WRONG, "to": ANN})
    edit_tenant(staff, guest, email=WRONG)
    assert by_code(smtp, WRONG) == stranger


def test_a_guest_with_another_order_loses_only_the_session(smtp, admin, api):
    load(WRONG, "")
    other = {"customer_email": WRONG, "status": "paid", "placed_on": "2026-01-01", "total": "1"}
    api(admin, "put", "/orders/A-2", other)
    browser, guest = with_code(smtp, WRONG)
    token = create_token(guest, actor=None)
    imports.preview(orders(ANN, ""), actor=None)
    assert who(browser) == guest.username

    load(ANN, "")

    assert (who(browser), by_code(smtp, WRONG)) == ("", guest)
    assert find_token(token)
    assert own_orders(guest).get().external_id == "A-2"


def test_a_guest_whose_order_gains_an_id_keeps_their_account(smtp):
    load(ANN, "")
    browser, ann = with_code(smtp, ANN)
    load(ANN, "7")
    assert (who(browser), by_code(smtp, ANN)) == (ann.username, ann)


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


# Staff


def test_staff_lose_what_a_stranger_set_up_after_a_reset(smtp, staff, supervisor):
    edit(staff, supervisor, email=WRONG, is_staff=True, is_superuser=True)
    own = create_token(supervisor, actor=None)
    follow_reset(reset_link(smtp, WRONG))
    set_up_app(browser := support.signed_in("supervisor", NEW_PASSWORD))
    supervisor.refresh_from_db()
    strangers = create_token(supervisor, actor=None)
    invitations.invite(ANN, groups=[], tenant=None, is_admin=True, actor=supervisor)
    assert who(browser) == "supervisor"

    edit(staff, supervisor, email=BOB)

    assert (who(browser), who(support.signed_in("supervisor", NEW_PASSWORD))) == ("", "")
    assert (bool(find_token(own)), find_token(strangers)) == (True, None)
    assert (Authenticator.objects.count(), Invitation.objects.count()) == (0, 0)
    follow_reset(reset_link(smtp, BOB))
    assert who(support.signed_in("supervisor", NEW_PASSWORD)) == "supervisor"


def test_a_second_factor_from_before_the_reset_stays(smtp, staff, supervisor):
    set_up_app(support.signed_in("supervisor"))
    follow_reset(reset_link(smtp, supervisor.email))
    edit(staff, supervisor, email=BOB)
    assert not User.objects.get(pk=supervisor.pk).has_usable_password()
    assert Authenticator.objects.filter(type="totp").exists()


def test_staff_lose_nothing_if_the_address_let_nobody_in_or_they_change_it_themselves(
    smtp, admin, supervisor
):
    follow_reset(reset_link(smtp, admin.email))
    admins, supervisors = support.signed_in("admin", NEW_PASSWORD), support.signed_in("supervisor")
    for user, email in [(admin, ANN), (supervisor, BOB)]:
        assert edit(admins, user, email=email).status_code == 302
    assert (who(admins), who(supervisors)) == ("admin", "supervisor")


SPELLINGS = ["ana@bücher.example", "ana@xn--bcher-kva.example"]


@pytest.mark.parametrize(("stored", "typed"), [SPELLINGS, SPELLINGS[::-1]])
@pytest.mark.parametrize("customer_id", ["7", ""])
def test_both_spellings_of_a_domain_are_one_customer(smtp, stored, typed, customer_id):
    load(stored, customer_id)
    tenants = Tenant.objects.count()
    browser, _ = with_code(smtp, typed)
    user = User.objects.at_address(stored).get()
    load(typed, customer_id)
    assert who(browser) == user.username
    assert (own_orders(user).count(), Tenant.objects.count()) == (1, tenants)
    with_code(smtp, stored)
    assert list(User.objects.at_address(typed)) == [user]


def test_a_domain_with_ss_is_not_the_one_with_sharp_s():
    load("ana@straße.example")
    assert admission.may_have_code("ana@xn--strae-oqa.example")
    assert not admission.may_have_code("ana@strasse.example")
