"""What the admin's pages have in common about who may change things."""

from typing import TYPE_CHECKING, Any, TypeVar, cast

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest

if TYPE_CHECKING:
    from project.accounts.models import User

Row = TypeVar("Row", bound=Model)


def person(request: HttpRequest) -> "User":
    """The admin site admits nobody who is not signed in."""
    return cast("User", request.user)


class ReadOnly(admin.ModelAdmin[Row]):
    """For superusers too: these rows change only through actions."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ClosedToAuditors(admin.ModelAdmin[Row]):
    """Auditors change nothing, even if they are superusers."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return not _is_auditor(request) and super().has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return not _is_auditor(request) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return not _is_auditor(request) and super().has_delete_permission(request, obj)


def _is_auditor(request: HttpRequest) -> bool:
    return request.user.is_authenticated and request.user.is_auditor
