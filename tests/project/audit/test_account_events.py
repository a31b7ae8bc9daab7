"""Sign-ins and changes to who may do what are recorded, however they are made."""

from unittest import mock

import pytest
from django.contrib.auth.models import Group, Permission
from django.db import transaction
from django.http import HttpResponse

from project.accounts.actors import actor_middleware
from project.accounts.models import User
from project.accounts.tokens import create_token
from project.audit.models import Event
from tests.support.site import PASSWORD


@pytest.fixture
def news(people):
    """Gives the events since it was last called: each one's kind, then its details."""
    seen = [Event.objects.last().pk]

    def since():
        events = list(Event.objects.filter(pk__gt=seen[-1]).order_by("pk"))
        seen.extend(event.pk for event in events)
        return [(e.kind, {k: v for k, v in e.details.items() if v is not None}) for e in events]

    return since


def test_signing_in_and_out_and_failing_to_are_recorded_without_what_was_typed(client, news):
    client.post("/accounts/login/", {"login": "customer", "password": "a wrong guess"})
    client.post("/accounts/login/", {"login": "my-password-by-mistake", "password": "x"})
    client.post("/accounts/login/", {"login": "customer", "password": PASSWORD})
    client.post("/accounts/logout/")

    here, who = {"address": "127.0.0.1"}, {"actor": "customer", "subject": "customer"}
    assert news() == [
        ("user.sign_in_failed", {"subject": "customer", **here}),
        ("user.sign_in_failed", here),
        ("user.signed_in", who | here),
        ("user.signed_out", who),
    ]


def test_behind_a_proxy_a_sign_in_has_the_clients_address(client, news, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    form, forwarded = {"login": "customer", "password": PASSWORD}, "192.0.2.1, 203.0.113.7"

    client.post("/accounts/login/", form, headers={"X-Forwarded-For": forwarded})

    assert news()[0][1]["address"] == "203.0.113.7"


def test_a_change_made_during_a_request_names_its_actor(rf, admin, customer, news):
    def promote(request):
        customer.groups.add(Group.objects.get(name="Supervisors"))
        return HttpResponse()

    request = rf.post("/")
    request.user = admin
    actor_middleware(promote)(request)
    customer.groups.clear()

    assert news() == [
        (
            "user.groups_changed",
            {"actor": "admin", "subject": "customer", "added": ["Supervisors"]},
        ),
        ("user.groups_changed", {"subject": "customer", "removed": ["Supervisors"]}),
    ]


def test_roles_are_recorded_from_either_side_and_only_when_they_change(customer, supervisor, news):
    supervise = Permission.objects.get(codename="supervise")
    finance = Group.objects.create(name="Finance")
    finance.user_set.add(customer)
    finance.user_set.add(customer)
    finance.user_set.remove(supervisor)
    supervise.group_set.add(finance)
    customer.user_permissions.set([supervise])
    finance.delete()

    assert news() == [
        ("group.created", {"group": "Finance"}),
        ("user.groups_changed", {"subject": "customer", "added": ["Finance"]}),
        ("group.permissions_changed", {"group": "Finance", "added": ["accounts.supervise"]}),
        ("user.permissions_changed", {"subject": "customer", "added": ["accounts.supervise"]}),
        ("user.groups_changed", {"subject": "customer", "removed": ["Finance"]}),
        ("group.deleted", {"group": "Finance"}),
    ]


def test_account_changes_are_recorded_from_save_and_from_bulk_updates(customer, news):
    customer.first_name = "Cass"
    customer.save()
    customer.set_password("another one")
    customer.is_superuser = True
    customer.save()
    User.objects.filter(username="customer", is_active=True).update(is_active=False)
    User.objects.bulk_update([customer], ["is_active"])

    who = {"subject": "customer"}
    assert news() == [
        ("user.password_changed", who),
        ("user.changed", who | {"changes": {"is_superuser": {"from": False, "to": True}}}),
        ("user.deactivated", who),
        ("user.activated", who),
    ]


def test_a_change_that_is_rolled_back_leaves_no_event(customer, news):
    with transaction.atomic():
        User.objects.update(is_staff=True)
        transaction.set_rollback(True)

    assert news() == []


def test_tokens_are_recorded_without_their_secret_and_events_outlive_the_account(
    customer, admin, news
):
    create_token(customer, actor=admin, scopes=["chat"])
    token = customer.tokens.get().pk
    customer.delete()

    assert news() == [
        (
            "token.created",
            {
                "actor": "admin",
                "subject": "customer",
                "token": token,
                "scopes": ["chat"],
                "expires_at": mock.ANY,
            },
        ),
        ("token.revoked", {"subject": "customer", "token": token}),
        ("user.deleted", {"subject": "customer"}),
    ]
