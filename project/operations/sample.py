"""The accounts that `demo` starts with. Apps add their own samples on `sample_added`."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.db import transaction

from project.accounts import roles
from project.accounts.models import Tenant, User
from project.core.statements import insert_all
from project.signals import sample_added


@transaction.atomic(durable=True)
def add_once(password: str) -> None:
    # Never beside real accounts: the samples include an admin.
    if not User.objects.exists():
        sample_added.send(sender=None, users=add_accounts(password))


def add_accounts(password: str) -> dict[str, User]:
    hashed = make_password(password)

    def account(username: str, name: str, **fields: object) -> User:
        first_name, last_name = name.split()
        return User(
            username=username,
            first_name=first_name,
            last_name=last_name,
            email=f"{username}@example.com",
            password=hashed,
            **fields,
        )

    harbour, alder = Tenant(name="Harbour Studio"), Tenant(name="Alder Bakery")
    insert_all([harbour, alder])
    users = [
        account("customer", "Casey Customer", tenant=harbour),
        account("customer2", "Chris Customer", tenant=alder),
        sam := account("supervisor", "Sam Supervisor"),
        sasha := account("supervisor2", "Sasha Supervisor"),
        avery := account("auditor", "Avery Auditor"),
        account("admin", "Alex Admin", is_staff=True, is_superuser=True),
    ]
    # Unlike `bulk_create`, this sends the signal that puts each account in the audit record.
    insert_all(users)
    Group.objects.get(name=roles.SUPERVISORS).user_set.add(sam, sasha)
    Group.objects.get(name=roles.AUDITORS).user_set.add(avery)
    return {user.username: user for user in users}


def is_password(password: str) -> bool:
    customer = User.objects.filter(username="customer").first()
    return customer is not None and customer.check_password(password)
