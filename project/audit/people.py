"""Names for the ids in the record, which outlives the accounts that they stand for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth import get_user_model
from django.db.models import Q
from django.db.models.functions import Lower
from django.db.models.lookups import In
from django.utils.translation import gettext as _

from project.core.addresses import spellings

# What an export says of a person.
PARTICULARS = ["name", "email", "customer_id"]


@dataclass(frozen=True)
class Person:
    name: str
    # What finds them in a filter: their username or, once the account is gone, "#" and its id.
    handle: str

    def __str__(self) -> str:
        return self.name


class People:
    def __init__(self, ids: Iterable[int | None]) -> None:
        accounts = get_user_model().objects.select_related("tenant")
        self.accounts = accounts.in_bulk({pk for pk in ids if pk is not None})

    def get(self, pk: int | None, recorded_name: str | None = None) -> Person | None:
        if pk is None:
            return None
        if account := self.accounts.get(pk):
            return Person(str(account), account.username)
        return Person(recorded_name or _("Deleted account #%(id)s") % {"id": pk}, f"#{pk}")

    def particulars(self, pk: int | None) -> dict[str, str]:
        """As the account stands now. Nothing once it is gone, so an erased person has no name."""
        if not (account := self.accounts.get(pk)):
            return {}
        customer_id = account.tenant.external_id if account.tenant else ""
        return dict(zip(PARTICULARS, [str(account), account.email, customer_id], strict=True))


def find(text: str) -> list[int]:
    """The ids of those whom `text` names, in the most exact way that it names anyone."""
    if re.fullmatch(r"#[0-9]{1,18}", text):
        return [int(text[1:])]
    addresses = spellings(text)
    by_address = Q(In(Lower("email"), addresses)) | Q(verified_email__in=addresses)
    by_tenant = Q(tenant__external_id__iexact=text) | Q(tenant__email__in=addresses)
    by_name = Q()
    for word in text.split()[:10]:
        # A pattern, since SQLite's LIKE ignores case only in ASCII.
        whole = rf"(^|[ ,-]){re.escape(word)}($|[ ,-])"
        names = ["first_name", "last_name", "tenant__name"]
        by_name &= Q(*[(f"{name}__iregex", whole) for name in names], _connector=Q.OR)
    accounts = get_user_model().objects.order_by("pk").values_list("pk", flat=True)
    for way in [Q(username=text), Q(username__iexact=text), by_address, by_tenant, by_name]:
        if ids := list(accounts.filter(way)):
            return ids
    return []
