import pytest
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.models import Group, Permission

from assistant.models import ToolCall
from project.accounts import roles
from project.accounts.models import ApiToken, User
from project.accounts.tokens import create_token, find_token
from project.audit.models import Event
from tests.support.model_server import call
from tests.support.pages import words

TOKENS = "/admin/accounts/apitoken/"
USERS = "/admin/accounts/user/"
FLAGS = ["is_active", "is_staff", "is_superuser"]
CALLS = "/admin/assistant/toolcall/"


@pytest.fixture
def staff(client, admin):
    client.force_login(admin)
    return client


def test_the_admin_links_to_the_queue_and_the_call_log(staff):
    page = staff.get("/admin/").text
    assert 'href="/approvals/"' in page
    assert 'href="/audit/"' in page


def test_changing_an_address_unverifies_the_old_one(staff, customer):
    User.objects.filter(pk=customer.pk).update(verified_email=customer.email)
    form = {"username": "customer", "is_active": "on", "email": "new@example.com"}

    staff.post(f"/admin/accounts/user/{customer.pk}/change/", form)

    customer.refresh_from_db()
    assert (customer.email, customer.verified_email) == ("new@example.com", "")


def test_an_administrator_adds_a_supervisor_in_one_step(staff):
    password = "a long and unusual phrase"
    group = Group.objects.get(name=roles.SUPERVISORS)
    form = {"username": "new", "password1": password, "password2": password, "groups": group.pk}
    staff.post("/admin/accounts/user/add/", form)
    assert User.objects.get(username="new").is_supervisor


def edit(staff, user, **changes):
    form = {name: getattr(user, name) for name in ["username", "email", *FLAGS]}
    form["groups"] = [group.pk for group in user.groups.all()]
    return staff.post(f"{USERS}{user.pk}/change/", form | changes)


def test_staff_share_an_address_with_nobody(staff, supervisor, supervisor2, customer, customer2):
    shared, supervisors = supervisor.email.upper(), supervisor.groups.get().pk
    new = {"username": "new", "usable_password": "false", "email": shared, "groups": supervisors}
    assert "Staff cannot share" in words(staff.post(f"{USERS}add/", new))
    for user in [supervisor2, customer]:
        assert "Staff cannot share" in words(edit(staff, user, email=shared))
    assert edit(staff, customer2, email=customer.email).status_code == 302
    assert "Staff cannot share" in words(edit(staff, customer, groups=[supervisors]))


def test_staff_who_already_share_one_can_be_deactivated_but_not_brought_back(
    staff, supervisor, supervisor2
):
    supervisor2.email = supervisor.email
    supervisor2.save()
    assert edit(staff, supervisor2, is_active=False).status_code == 302
    assert "Staff cannot share" in words(edit(staff, supervisor2, is_active=True))


def test_a_group_cannot_make_staff_of_those_who_share_an_address(staff, customer, customer2):
    User.objects.filter(pk=customer2.pk).update(email=customer.email.upper())
    path = f"/admin/auth/group/{customer.groups.create(name='Team').pk}/change/"
    form = {"name": "Team", "permissions": Permission.objects.get(codename="supervise").pk}
    assert "Staff cannot share" in words(staff.post(path, form))
    assert staff.post(path, {"name": "Crew"}).status_code == 302
    edit(staff, customer2, is_active=False)
    assert staff.post(path, form).status_code == 302


def disable_password(staff, user):
    form = {"usable_password": "false", "unset-password": "1"}
    return staff.post(f"{USERS}{user.pk}/password/", form)


def test_an_admin_who_cannot_sign_in_does_not_count(staff, admin, customer):
    edit(staff, customer, is_staff=True, is_superuser=True)
    assert disable_password(staff, customer).status_code == 302
    for answer in [disable_password(staff, admin), edit(staff, admin, is_active=False)]:
        assert "would leave no admin" in words(answer)


def test_the_only_admin_stays_linked_to_single_sign_on(staff, admin, settings):
    settings.SAYSO_OIDC_URL = "http://127.0.0.1/"
    SocialAccount.objects.create(user=admin, provider="sso", uid="1")
    admin.set_unusable_password()
    admin.save()
    staff.force_login(admin)
    staff.post(USERS, {"action": "unlink", "_selected_action": admin.pk})
    assert "would leave no admin" in words(staff.get(USERS))
    assert SocialAccount.objects.exists()


def test_the_only_admin_stays_one(staff, admin, customer):
    auditors, own = Group.objects.get(name=roles.AUDITORS), admin.groups.create(name="IT")
    audit = Permission.objects.get(codename="audit").pk
    chosen = {"action": "delete_selected", "_selected_action": admin.pk, "post": "yes"}
    for answer in [
        *(edit(staff, admin, **{flag: False}) for flag in FLAGS),
        edit(staff, admin, groups=[auditors.pk]),
        edit(staff, admin, user_permissions=[audit]),
        staff.post(f"/admin/auth/group/{own.pk}/change/", {"name": "IT", "permissions": audit}),
        staff.post(f"{USERS}{admin.pk}/delete/", {"post": "yes"}),
        staff.post(USERS, chosen),
        disable_password(staff, admin),
    ]:
        assert "would leave no admin" in words(answer)

    edit(staff, customer, is_staff=True, is_superuser=True)
    both = chosen | {"_selected_action": [admin.pk, customer.pk]}
    assert "would leave no admin" in words(staff.post(USERS, both))
    assert edit(staff, admin, is_active=False).status_code == 302


def test_a_token_is_listed_without_its_secret_and_can_only_be_revoked(staff, customer, admin):
    secret = create_token(customer, actor=None)
    token = ApiToken.objects.get()
    listed = staff.get(TOKENS).text
    assert token.prefix in listed
    assert token.hash not in listed + staff.get(f"{TOKENS}{token.pk}/change/").text
    assert staff.get(f"{TOKENS}add/").status_code == 403
    assert staff.post(f"{TOKENS}{token.pk}/change/", {"user": admin.pk}).status_code == 403

    staff.post(TOKENS, {"action": "revoke", "_selected_action": token.pk})
    assert find_token(secret) is None
    assert Event.objects.get(kind="token.revoked").actor_id == admin.pk


@pytest.mark.parametrize("model", ["accounts/user", "accounts/tenant", "auth/group"])
def test_an_auditor_changes_no_account_even_as_a_superuser(staff, admin, model):
    assert staff.get(f"/admin/{model}/add/").status_code == 200
    admin.groups.add(Group.objects.get(name=roles.AUDITORS))
    row = staff.get(f"/admin/{model}/").context["cl"].result_list[0]
    for path in ["add/", f"{row.pk}/change/", f"{row.pk}/delete/"]:
        assert staff.post(f"/admin/{model}/{path}").status_code == 403


def test_a_superuser_reads_a_call_masked_and_cannot_change_it(staff, chat):
    letter = chat.propose(call("post_letter", to="<b>ann</b>", pin="secret-pin"))
    page = staff.get(f"{CALLS}{letter.pk}/change/")
    assert "<b>ann</b>" in words(page)
    assert "secret-pin" not in page.text
    for path in ["add/", f"{letter.pk}/change/", f"{letter.pk}/delete/"]:
        assert staff.post(CALLS + path, {"state": "approved", "post": "yes"}).status_code == 403
    assert ToolCall.objects.get().state == "awaiting_approval"


def test_a_supervisor_on_the_staff_sees_only_the_calls_routed_to_them(client, chat, supervisor):
    letter = chat.propose(call("look_up", key="k") + call("post_letter", to="ann"))
    User.objects.filter(pk=supervisor.pk).update(is_staff=True)
    client.force_login(supervisor)
    assert list(client.get(CALLS).context["cl"].result_list) == [letter]


def test_calls_are_found_by_their_tool_and_their_requester(staff, chat, customer2):
    chat.propose(call("look_up", key="k") + call("post_letter", to="ann"))
    User.objects.filter(pk=customer2.pk).update(username="look_up")

    def found(text):
        return sorted(row.tool for row in staff.get(CALLS, {"q": text}).context["cl"].result_list)

    assert found("Customer") == ["look_up", "post_letter"]
    assert found("customer POST_letter") == ["post_letter"]
    assert found("look_up") == ["look_up"]
    assert found("nobody") == found("supervisor") == found("post") == []
