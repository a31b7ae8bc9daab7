import pytest
from django.contrib.auth.models import Group, Permission

from project.accounts.models import User


@pytest.fixture
def editing(client, admin):
    client.force_login(admin)
    return client


@pytest.fixture
def editor(people):
    """Someone who may edit rules, and nothing else."""
    user = User.objects.create(username="editor", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__endswith="_rule"))
    return user


@pytest.fixture
def finance(people):
    group = Group.objects.create(name="Finance")
    group.permissions.add(Permission.objects.get(codename="supervise"))
    return group
