"""Two admins have the same page open."""

import re

import pytest
from django.contrib.auth.models import Group

from project.accounts.models import User


def opened(client, path):
    """What a browser would send back from this page."""
    page = client.get(path)
    values = {field.html_name: field.value() for field in page.context["adminform"].form}
    version = re.search(r'name="_version" value="(\w+)"', page.text)[1]
    return {name: value for name, value in values.items() if value} | {"_version": version}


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
