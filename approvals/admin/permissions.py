from typing import cast

from django.db.models import Model
from django.http import HttpRequest

from project.accounts.models import User


def person(request: HttpRequest) -> User:
    """The admin site admits nobody who is not signed in."""
    return cast(User, request.user)


class ReadOnly:
    """For superusers too: these rows change only through actions."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
