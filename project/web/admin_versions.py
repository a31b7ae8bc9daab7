"""Keeping two people who edit one row in the admin from overwriting each other."""

from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Model
from django.forms import model_to_dict
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

Row = TypeVar("Row", bound=Model)
VERSION = "_version"
OVERTAKEN = _(
    "Someone changed this after you opened it, so nothing was saved. "
    "Open it again, and make your change there."
)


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


def _comparable(values: dict[str, Any]) -> dict[str, Any]:
    """Related rows come in no particular order."""
    return {
        name: sorted(str(getattr(item, "pk", item)) for item in v) if isinstance(v, list) else v
        for name, v in values.items()
    }
