"""The accounts that `demo` starts with. Apps add their own samples on `sample_added`."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.db import transaction

from project.accounts import roles
from project.accounts.models import Tenant, User
from project.signals import sample_added


@transaction.atomic(durable=True)
def add_once(password: str) -> None:
    # Never beside real accounts: the samples include an admin.
    if not User.objects.exists():
        sample_added.send(sender=None, users=add_accounts(password))


def add_accounts(password: str) -> dict[str, User]:
    hashed = make_password(password)

    def add(username: str, name: str, *, group: str = "", **fields: object) -> User:
        first_name, last_name = name.split()
        user = User.objects.create(
            username=username,
            first_name=first_name,
            last_name=last_name,
            email=f"{username}@example.com",
            password=hashed,
            **fields,
        )
        if group:
            user.groups.add(Group.objects.get(name=group))
        return user

    users = [
        add("customer", "Casey Customer", tenant=Tenant.objects.create(name="Harbour Studio")),
        add("customer2", "Chris Customer", tenant=Tenant.objects.create(name="Alder Bakery")),
        add("supervisor", "Sam Supervisor", group=roles.SUPERVISORS),
        add("supervisor2", "Sasha Supervisor", group=roles.SUPERVISORS),
        add("auditor", "Avery Auditor", group=roles.AUDITORS),
        add("admin", "Alex Admin", is_staff=True, is_superuser=True),
    ]
    return {user.username: user for user in users}


def is_password(password: str) -> bool:
    customer = User.objects.filter(username="customer").first()
    return customer is not None and customer.check_password(password)
