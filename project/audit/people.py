"""Names for the ids in the record, which outlives the accounts that they stand for."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth import get_user_model
from django.utils.translation import gettext as _


@dataclass(frozen=True)
class Person:
    name: str
    # What finds them in a filter: their username or, once the account is gone, "#" and its id.
    handle: str

    def __str__(self) -> str:
        return self.name


class People:
    def __init__(self, ids: Iterable[int | None]) -> None:
        self.accounts = get_user_model().objects.in_bulk({pk for pk in ids if pk is not None})

    def get(self, pk: int | None, recorded_name: str | None = None) -> Person | None:
        if pk is None:
            return None
        if account := self.accounts.get(pk):
            return Person(str(account), account.username)
        return Person(recorded_name or _("Deleted account #%(id)s") % {"id": pk}, f"#{pk}")
