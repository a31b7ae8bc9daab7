import pytest
from django.contrib.auth.models import Group, Permission


@pytest.fixture
def finance(people):
    """A second group of supervisors."""
    group = Group.objects.create(name="Finance")
    group.permissions.add(Permission.objects.get(codename="supervise"))
    return group


@pytest.fixture
def accountant(finance):
    return finance.user_set.create(username="accountant", email="accountant@example.com")


@pytest.fixture
def shop(settings):
    settings.SAYSO_TOOLS = ["tests.support.shop_tools"]
