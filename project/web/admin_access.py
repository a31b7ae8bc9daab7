"""What the admin's pages have in common about who may change things."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from django.contrib import admin
from django.db.models import Model
from django.forms import model_to_dict
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    # django-stubs makes this the project's user model, which is in a layer above.
    from django.contrib.auth.models import _User as User

Row = TypeVar("Row", bound=Model)
VERSION = "_version"
OVERTAKEN = _(
    "Someone changed this after you opened it, so nothing was saved. "
    "Open it again, and make your change there."
)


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


class OneEditAtATime(admin.ModelAdmin[Row]):
    """A form says which version of its rows it started from, so it undoes nobody's change."""

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Row | None:
        row = super().get_object(request, *args, **kwargs)
        if row and VERSION in request.POST:
            list(self.model._base_manager.select_for_update().filter(pk=row.pk).values("pk"))
            row = super().get_object(request, *args, **kwargs)
        return row

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        base: Any = super().get_form(request, *args, **kwargs)
        inline_rows = partial(self._inline_rows, request)

        class Form(base):  # type: ignore[misc]
            @property
            def stored_version(self) -> str:
                stored = {name: self.initial.get(name) for name in self.fields}
                rows = [stored, *inline_rows(self.instance)]
                return salted_hmac(VERSION, repr([*map(_comparable, rows)])).hexdigest()

            @property
            def version(self) -> str:
                return request.POST.get(VERSION, self.stored_version)

            def clean(self) -> Any:
                if self.instance.pk and self.version != self.stored_version:
                    self.add_error(None, OVERTAKEN)
                return super().clean()

        return Form

    def _inline_rows(self, request: HttpRequest, parent: Row) -> Iterator[dict[str, Any]]:
        """What the page's inline forms can change, as it is stored."""
        for formset, inline in self.get_formsets_with_inlines(request, parent):
            rows = inline.get_queryset(request).filter(**{formset.fk.name: parent.pk})
            for row in rows.order_by("pk"):
                yield model_to_dict(row, formset.form.base_fields) | {"pk": row.pk}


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


def _comparable(values: dict[str, Any]) -> dict[str, Any]:
    """Related rows come in no particular order."""
    return {
        name: sorted(str(getattr(item, "pk", item)) for item in v) if isinstance(v, list) else v
        for name, v in values.items()
    }
