"""What the admin's pages have in common about who may change things."""

from typing import TYPE_CHECKING, Any, cast

from django.contrib import admin
from django.http import HttpRequest

from project.web.admin_versions import OneEditAtATime, Row

if TYPE_CHECKING:
    # django-stubs makes this the project's user model, which is in a layer above.
    from django.contrib.auth.models import _User as User


def person(request: HttpRequest) -> "User":
    """For a view that admits nobody who is not signed in, as the admin's do."""
    return cast("User", request.user)


class ReadOnly(admin.ModelAdmin[Row]):
    """For superusers too: these rows change only through actions."""

    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ListedByRole(admin.ModelAdmin[Row]):
    """On the index for whoever may view it. Django wants a permission in the model's own app."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated and self.has_view_permission(request)


class ClosedToAuditors(OneEditAtATime[Row]):
    """Auditors change nothing, even if they are superusers."""

    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return not _is_auditor(request) and super().has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return not _is_auditor(request) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return not _is_auditor(request) and super().has_delete_permission(request, obj)


def _is_auditor(request: HttpRequest) -> bool:
    return request.user.is_authenticated and request.user.is_auditor
