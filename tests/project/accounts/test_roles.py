from itertools import product

from django.contrib.auth.models import Group, Permission

from project.accounts import roles
from project.accounts.models import User, supervisors


def test_the_list_of_supervisors_agrees_with_each_account(transactional_db):
    supervise, audit = (Permission.objects.get(codename=name) for name in ["supervise", "audit"])
    supervising = Group.objects.get(name=roles.SUPERVISORS)
    auditing = Group.objects.get(name=roles.AUDITORS)
    mixes = product(
        [[], [supervising], [auditing], [supervising, auditing]],
        [[], [supervise], [audit], [supervise, audit]],
        [{}, {"is_superuser": True}, {"is_active": False}],
    )
    for number, (groups, permissions, fields) in enumerate(mixes):
        user = User.objects.create(username=f"person{number}", **fields)
        user.groups.set(groups)
        user.user_permissions.set(permissions)

    expected = [user for user in User.objects.order_by("pk") if user.is_supervisor]

    # By a group, by their own permission or by both; each as a superuser too.
    assert len(expected) == 6
    assert list(supervisors().order_by("pk")) == expected
