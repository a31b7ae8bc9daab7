import re

import pytest
from django.test import Client
from django.views import defaults

from tests.support.pages import words
from tests.support.site import PASSWORD

pytestmark = pytest.mark.usefixtures("people")


def sign_in(client, username, address="/accounts/login/", password=PASSWORD):
    return client.post(address, {"login": username, "password": password})


@pytest.mark.parametrize(
    ("username", "first_page"), [("customer", "/"), ("supervisor", "/approvals/")]
)
def test_each_role_lands_on_its_own_first_page(client, username, first_page):
    assert sign_in(client, username, client.get("/").url).url == first_page


def test_a_supervisor_who_followed_a_link_is_taken_to_it(client):
    assert sign_in(client, "supervisor", "/accounts/login/?next=/model/").url == "/model/"


@pytest.mark.parametrize(
    ("username", "links"),
    [
        ("customer", {"/"}),
        ("supervisor", {"/", "/approvals/"}),
        ("auditor", {"/approvals/", "/audit/"}),
        ("admin", {"/", "/approvals/", "/audit/", "/admin/"}),
    ],
)
def test_the_navigation_follows_the_role(client, people, username, links):
    client.force_login(people[username])
    nav = client.get("/accounts/password/change/").text.split("<nav")[1].split("</nav>")[0]
    assert set(re.findall(r'<a href="(/(?:approvals/|audit/|admin/)?)"', nav)) == links


def test_a_wrong_password_is_explained(client):
    assert "not correct" in words(sign_in(client, "customer", password="wrong"))


def test_only_the_demo_hints_at_usernames_and_never_at_the_password(client, settings):
    assert "supervisor" not in client.get("/accounts/login/").text
    settings.SAYSO_DEMO, settings.SAYSO_DEMO_PASSWORD = True, PASSWORD
    page = client.get("/accounts/login/").text
    assert "supervisor" in page
    assert PASSWORD not in page


def test_sign_up_is_closed_and_not_offered(client, django_user_model):
    password = "a long and unusual phrase"
    form = {"username": "new", "password1": password, "password2": password}
    assert "Closed" in words(client.post("/accounts/signup/", form))
    assert not django_user_model.objects.filter(username="new").exists()
    assert "signup" not in client.get("/accounts/login/").text


def test_a_person_changes_their_password_but_not_their_address(client, customer):
    client.force_login(customer)
    password = "a long and unusual phrase"
    form = {"oldpassword": PASSWORD, "password1": password, "password2": password}
    client.post("/accounts/password/change/", form)
    assert sign_in(Client(), "customer", password=password).status_code == 302
    assert client.get("/accounts/email/").status_code == 404


def test_without_mail_no_reset_is_offered(client):
    assert "password/reset" not in client.get("/accounts/login/").text
    assert client.get("/accounts/password/reset/").status_code == 404


def test_with_mail_a_reset_reaches_only_an_accounts_address(client, settings, mailoutbox):
    settings.SAYSO_SENDS_MAIL = True
    assert "password/reset" in client.get("/accounts/login/").text
    for address in ["stranger@example.com", "customer@example.com"]:
        client.post("/accounts/password/reset/", {"email": address})
    [mail] = mailoutbox
    form_address = client.get(re.search(r"/accounts/\S+", mail.body)[0]).url
    password = "a long and unusual phrase"
    client.post(form_address, {"password1": password, "password2": password})
    assert mail.to == ["customer@example.com"]
    assert sign_in(Client(), "customer", password=password).status_code == 302


def test_the_reset_mail_is_in_our_own_words(client, settings, mailoutbox):
    settings.SAYSO_SENDS_MAIL = True
    client.post("/accounts/password/reset/", {"email": "customer@example.com"})
    [mail] = mailoutbox
    assert mail.subject == "[Sayso] Choose a new password"
    assert mail.body.startswith("To choose a new password for Sayso, open this link:")
    assert "Your username is customer." in mail.body


def test_each_error_has_a_page_of_ours(client, customer, rf):
    forged = Client(enforce_csrf_checks=True).post("/accounts/login/")
    client.force_login(customer)
    errors = [
        (client.get("/", headers={"Host": "elsewhere.test"}), 400, "could not be read"),
        (client.get("/admin/login/"), 403, "do not have access"),
        (forged, 403, "form has expired"),
        (client.get("/nothing"), 404, "Page not found"),
        (defaults.server_error(rf.get("/")), 500, "went wrong on our side"),
    ]
    for response, status, heading in errors:
        assert response.status_code == status
        assert heading in words(response)
