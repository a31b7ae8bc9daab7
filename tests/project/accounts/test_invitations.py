import re

import pytest
from django.contrib.auth.models import Group, Permission
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from assistant.privacy.erasure import erase_person
from project.accounts import invitations
from project.accounts.models import Invitation, User
from project.audit.models import Payload
from project.core.errors import ForbiddenError
from tests.project.accounts.support import NEW_PASSWORD, signed_in, who
from tests.support.driving import recorded, together
from tests.support.pages import words

pytestmark = pytest.mark.usefixtures("people")

LIST = "/admin/accounts/invitation/"
SPELLINGS = ("dana@bücher.example", "dana@xn--bcher-kva.example")


def invite(username="admin", **form):
    return signed_in(username).post(f"{LIST}add/", {"email": "Dana@example.com", **form})


def link_in(text):
    return re.search(r"/accounts/invitation/[\w-]{40,}/", text)[0]


def accept(link, username="dana", password=NEW_PASSWORD):
    browser = Client()
    browser.post(link, {"username": username, "password1": password, "password2": password})
    return who(browser)


def group(name):
    return Group.objects.get(name=name)


@pytest.fixture
def team_lead(supervisor):
    supervisor.user_permissions.add(Permission.objects.get(codename="add_invitation"))
    User.objects.filter(pk=supervisor.pk).update(is_staff=True)
    return supervisor


def test_a_mailed_invitation_makes_one_account_with_its_roles_and_tenant(smtp, customer):
    invite(groups=group("Supervisors").pk, tenant=customer.tenant_id)
    [mail] = smtp.messages
    link = link_in(mail.get_content())
    assert accept(link, password="123") == accept(link, username="Admin") == ""
    assert accept(link) == "dana"
    dana = User.objects.get(username="dana", email="dana@example.com")
    assert (dana.is_supervisor, dana.is_staff, dana.tenant) == (True, False, customer.tenant)
    assert recorded("user.groups_changed")[-1]["actor"] == "admin"
    assert recorded("invitation.accepted")[0]["groups"] == ["Supervisors"]
    assert accept(link, "another") == ""


def test_without_mail_the_link_is_shown_and_two_at_once_make_one_account():
    page = invite()
    assert "No mail server" in words(page)
    link = link_in(page.text)
    made = together(lambda: accept(link, "one"), lambda: accept(link, "two"))
    assert set(made) in ({"", "one"}, {"", "two"})


@pytest.mark.parametrize(
    "end",
    [
        lambda: Invitation.objects.update(expires_at=timezone.now()),
        lambda: User.objects.filter(username="admin").update(is_superuser=False),
        lambda: signed_in("admin").post(
            LIST, {"action": "revoke", "_selected_action": Invitation.objects.get().pk}
        ),
        invite,
    ],
    ids=["expired", "sender demoted", "withdrawn", "replaced"],
)
def test_an_invitation_ends(client, end):
    link = link_in(invite().text)
    end()
    assert "does not work" in words(client.get(link))
    assert accept(link) == ""


def test_nobody_gives_more_than_they_have(team_lead, customer, auditor):
    plain = {"groups": [], "tenant": None, "is_admin": False}
    more = [{"groups": [group("Auditors")]}, {"tenant": customer.tenant}, {"is_admin": True}]
    auditor.is_superuser = True
    for actor, grant in [*[(team_lead, grant) for grant in more], (auditor, {}), (customer, {})]:
        with pytest.raises(ForbiddenError):
            invitations.invite("dana@example.com", **plain | grant, actor=actor)
    assert "only your own" in words(invite("supervisor", is_admin="on"))
    assert accept(link_in(invite("supervisor", groups=group("Supervisors").pk).text)) == "dana"


def test_an_address_with_an_account_is_not_invited():
    assert "already has this address" in words(invite(email="CUSTOMER@example.com"))


@pytest.mark.parametrize(("one", "other"), [SPELLINGS, SPELLINGS[::-1]])
def test_a_new_invitation_replaces_one_to_the_other_spelling(one, other):
    invite(email=one)
    invite(email=other)
    assert Invitation.objects.get().email == other


@pytest.mark.parametrize(("typed", "own"), [SPELLINGS, SPELLINGS[::-1]])
def test_erasure_finds_an_address_in_its_other_spelling(client, settings, typed, own):
    settings.SAYSO_SENDS_MAIL = True
    invite(email=typed)
    client.post("/accounts/code/", {"email": typed})

    def traces():
        sessions = [row for row in Session.objects.all() if typed in str(row.get_decoded())]
        events = Payload.objects.filter(text__contains=typed)
        return Invitation.objects.count(), len(sessions), events.count()

    assert traces() == (1, 1, 1)
    erase_person(User.objects.create(username="dana", email=own))
    assert traces() == (0, 0, 0)
