"""Orders, invoices and articles are edited here. The rest is read-only, and has its own pages."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.db import transaction
from django.db.models import Model, QuerySet, URLField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from assistant.helpdesk import access
from assistant.helpdesk.models import Article, Invoice, Order, OrderLine, Refund, Ticket, Upload
from assistant.helpdesk.models.articles import ArticleQuerySet
from assistant.helpdesk.moves import Moves
from project.audit.record import record
from project.core import money
from project.web.admin_access import ClosedToAuditors, ListedByRole, ReadOnly, person


class Audited(ClosedToAuditors[Any]):
    """The admin calls these hooks in the transaction that makes the change."""

    change_list_template = "assistant/helpdesk/admin_list.html"

    def log_addition(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        _record(request, obj, change=message)
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        _record(request, obj, change=message)
        return super().log_change(request, obj, message)

    def delete_model(self, request: HttpRequest, obj: Model) -> None:
        _record(request, obj, change="deleted")
        super().delete_model(request, obj)

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for obj in queryset:
            self.delete_model(request, obj)


class DeskList(ReadOnly[Any]):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.is_desk_staff(person(request))


class LineInline(admin.StackedInline[OrderLine, Order]):
    model = OrderLine
    fields = [("item", "quantity"), ("price", "sku")]
    extra = 0


@admin.register(Order)
class OrderAdmin(Audited):
    list_display = ["external_id", "tenant", "status", "placed_on", "amount", "carrier"]
    list_filter = ["status"]
    list_select_related = ["tenant"]
    search_fields = [
        "external_id",
        "internal_id",
        "tenant__name",
        "tenant__email",
        "tenant__external_id",
    ]
    autocomplete_fields = ["tenant"]
    readonly_fields = ["refunded", "shop", "internal_id", "details"]
    ordering = ["-pk"]
    inlines = [LineInline]

    def save_model(self, request: HttpRequest, obj: Order, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if change and obj.external_id != form.initial["external_id"]:
            obj.former_numbers.create(number=form.initial["external_id"])
        if change and "tenant" in form.changed_data:
            moves = Moves()
            moves.add(obj.external_id, form.initial["tenant"], obj.tenant_id)
            moves.announce()

    @admin.display(description=_("total"), ordering="total")
    def amount(self, order: Order) -> str:
        return money.written(order.total, order.currency)

    @admin.display(description=_("refunded"))
    def refunded(self, order: Order) -> str:
        return money.written(order.refunded(), order.currency) if order.pk else "-"


@admin.register(Invoice)
class InvoiceAdmin(Audited):
    list_display = ["external_id", "order", "status", "issued_on", "due_on", "amount"]
    list_filter = ["status"]
    list_select_related = ["order"]
    search_fields = ["external_id", "order__external_id"]
    autocomplete_fields = ["order"]

    @admin.display(description=_("total"), ordering="total")
    def amount(self, invoice: Invoice) -> str:
        return money.written(invoice.total, invoice.order.currency)


class SiteFilter(admin.AllValuesFieldListFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # An article from no site would give a link with no words.
        self.lookup_choices = self.lookup_choices.exclude(site="")


@admin.register(Article)
class ArticleAdmin(Audited):
    list_display = ["title", "slug", "is_public"]
    list_filter = ["is_public", ("site", SiteFilter)]
    search_fields = ["title", "body"]
    fields = ["title", "slug", "body", "is_public", "url", "site"]
    readonly_fields = ["site"]
    prepopulated_fields = {"slug": ["title"]}
    formfield_overrides = {URLField: {"assume_scheme": "https"}}
    actions = ["make_public", "make_private"]

    @admin.action(description=_("Make public"), permissions=["change"])
    def make_public(self, request: HttpRequest, queryset: ArticleQuerySet) -> None:
        self._set_public(request, queryset, is_public=True)

    @admin.action(description=_("Keep for people who have signed in"), permissions=["change"])
    def make_private(self, request: HttpRequest, queryset: ArticleQuerySet) -> None:
        self._set_public(request, queryset, is_public=False)

    @transaction.atomic
    def _set_public(
        self, request: HttpRequest, queryset: ArticleQuerySet, *, is_public: bool
    ) -> None:
        for article in queryset.exclude(is_public=is_public).only("title"):
            self.log_change(request, article, "made public" if is_public else "made private")
        count = queryset.set_public(is_public)
        done = ngettext("%(count)s article was changed.", "%(count)s articles were changed.", count)
        self.message_user(request, done % {"count": count})

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Without the search index, which has a row for every word."""
        return [str(article) for article in objs], {_("articles"): len(objs)}, set(), []


@admin.register(Ticket)
class TicketAdmin(DeskList):
    list_display = ["__str__", "subject", "requester", "tenant", "status", "created_at"]
    list_filter = ["status", "is_handover"]
    list_select_related = ["requester", "tenant"]
    search_fields = ["subject", "requester__username", "tenant__name"]
    actions = None

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        ticket = self.get_object(request, object_id)
        return redirect(ticket) if ticket else super().change_view(request, object_id)


@admin.register(Refund)
class RefundAdmin(DeskList):
    list_display = ["__str__", "order", "created_at", "paid_at", "paid_by"]
    list_select_related = ["order", "paid_by"]
    search_fields = ["order__external_id"]
    # Its heading has both, with as many decimals as the currency has.
    exclude = ["amount", "currency"]


@admin.register(Upload)
class UploadAdmin(ListedByRole[Upload], ReadOnly[Upload]):
    """Only a way in: its list is the import page."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and access.may_import(person(request))

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("helpdesk:import")


PARTS = {
    Order: "orders",
    Invoice: "orders",
    Article: "articles",
    Ticket: "tickets",
    Refund: "refunds",
}
admin.site.unregister(
    [model for model, part in PARTS.items() if part not in settings.SAYSO_HELPDESK]
)


def _record(request: HttpRequest, changed: Model, *, change: Any) -> None:
    what = {"type": changed._meta.model_name, "record": str(changed), "change": change}
    record("record.edited", actor=person(request), **what)
