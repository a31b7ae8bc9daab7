"""Two admins have the same page open."""

import re
from itertools import chain

import pytest
from django.contrib.auth.models import Group

from assistant.helpdesk.models import Order
from project.accounts.models import User


def opened(client, path):
    """What a browser would send back from this page."""
    page = client.get(path)
    fields = [*page.context["adminform"].form]
    for inline in page.context["inline_admin_formsets"]:
        fields += chain(inline.formset.management_form, *inline.formset.initial_forms)
    values = {field.html_name: field.value() for field in fields}
    version = re.search(r'name="_version" value="(\w+)"', page.text)[1]
    sent = {name: v for name, v in values.items() if v is not None and v is not False}
    return sent | {"_version": version}


@pytest.mark.parametrize("change", ["deactivated", "demoted"])
def test_a_stale_form_does_not_give_back_what_a_colleague_took_away(
    client, admin, supervisor, change
):
    client.force_login(admin)
    path = f"/admin/accounts/user/{supervisor.pk}/change/"
    form = opened(client, path) | {"first_name": "Samuel"}
    if change == "deactivated":
        User.objects.filter(pk=supervisor.pk).update(is_active=False)
    else:
        Group.objects.get(name="Supervisors").user_set.remove(supervisor)

    assert "Someone changed this after you opened it" in client.post(path, form).text
    assert not User.objects.get(pk=supervisor.pk).is_supervisor

    assert client.post(path, opened(client, path) | {"first_name": "Samuel"}).status_code == 302
    assert User.objects.get(pk=supervisor.pk).first_name == "Samuel"


@pytest.mark.parametrize(
    "change",
    [
        {"lines-0-quantity": 77},
        {"lines-0-DELETE": "on"},
        {"lines-TOTAL_FORMS": 2, "lines-1-item": "Bulb", "lines-1-quantity": 1},
    ],
)
def test_a_stale_form_does_not_undo_a_change_to_inline_rows(client, admin, customer, change):
    details = {"status": "paid", "placed_on": "2026-01-01", "total": 9}
    order = Order.objects.create(external_id="A-1", tenant=customer.tenant, **details)
    order.lines.create(item="Lamp", quantity=1)
    client.force_login(admin)
    path = f"/admin/helpdesk/order/{order.pk}/change/"
    form = opened(client, path)
    assert client.post(path, form | change).status_code == 302
    lines = list(order.lines.values())

    assert "Someone changed this after you opened it" in client.post(path, form).text
    assert list(order.lines.values()) == lines
    assert client.post(path, opened(client, path)).status_code == 302
