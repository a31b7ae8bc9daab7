"""One page for each server: who may use it, and what each of its tools is used as."""

import json
import re
from typing import Any

from django import forms
from django.contrib import admin
from django.core.paginator import Page, Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from assistant.profiles.admin import RestrictedAdmin
from assistant.remote import review
from assistant.remote.models import Server, ServerTool
from assistant.remote.source import configured
from assistant.tools.tool import Json
from project.web.admin_access import person

CHOICES = ["use", "errors_mean_not_done", "is_trusted", "is_for_customers", "digest"]
TOOLS_A_PAGE = 50


def _setup(definition: Json) -> Json:
    return {key: definition[key] for key in definition if key not in ("description", "parameters")}


def _page(request: HttpRequest, server: Server) -> Page[Any]:
    """Of its tools' ids. Those that wait for review are on the first pages."""
    tools = server.tools.alias(is_reviewed=~Q(use=ServerTool.Use.SUSPENDED))
    ids = tools.order_by("is_reviewed", "name").values_list("pk", flat=True)
    return Paginator(ids, TOOLS_A_PAGE).get_page(request.GET.get("page"))


class ReviewForm(forms.ModelForm[ServerTool]):
    digest = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not (tool := self.instance).pk:
            return
        self.initial["digest"] = tool.digest
        # These choices would decide nothing.
        if (source := configured().get(tool.server.name)) and not source.has_unclear_errors:
            self.fields["errors_mean_not_done"].widget = forms.HiddenInput()
        if "bind" in tool.definition:
            self.fields["is_for_customers"].widget = forms.HiddenInput()

    def clean(self) -> None:
        super().clean()
        if "digest" in self.changed_data:
            # The page comes back with today's definition, and so with today's choice.
            today = {self.add_prefix(name): self.initial[name] for name in CHOICES}
            self.data = {**dict(self.data.items()), **today}
            self.add_error("use", _("This tool has changed since you saw it. Read it again."))


class ToolInline(admin.StackedInline[ServerTool, Server]):
    model = ServerTool
    form = ReviewForm
    template = "admin/mcp/tools.html"
    fields = ["described", *CHOICES]
    readonly_fields = ["described"]
    can_delete = False
    max_num = 0

    def get_queryset(self, request: HttpRequest) -> QuerySet[ServerTool]:
        return super().get_queryset(request).select_related("server")

    @admin.display(description=_("Definition"))
    def described(self, tool: ServerTool) -> str:
        if not tool.pk:
            return ""
        today, accepted = tool.definition, json.loads(tool.accepted_json or "null")
        context = {
            "tool": tool,
            "accepted": None if accepted == today else accepted,
            "bound": today.get("bind", {}).items(),
            "setup": _setup(today),
            "accepted_setup": _setup(accepted or {}),
        }
        return render_to_string("admin/mcp/tool.html", context)

    def get_fields(self, request: HttpRequest, obj: Server | None = None) -> Any:
        return self.fields if self.has_change_permission(request) else self.fields[:-1]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.admin_site.get_model_admin(Server).has_view_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.admin_site.get_model_admin(Server).has_change_permission(request)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Server)
class ServerAdmin(RestrictedAdmin[Server]):
    list_display = ["name", "protocol", "audience", "suspended", "status", "listed_at"]
    readonly_fields = ["status", "listed_at"]
    inlines = [ToolInline]
    fieldsets = [
        (None, {"fields": ["status", "listed_at"]}),
        (
            _("Who may use it"),
            {
                "fields": ["groups", "is_for_everyone"],
                "description": _(
                    "This server acts with its own credentials. Only a bound value tells it who "
                    "is asking. Beyond that, everyone who gets a tool can read all that it can "
                    "read, or request all that it can do."
                ),
            },
        ),
    ]

    class Media:
        css = {"all": ["mcp/review.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Server]:
        suspended = Count("tools", filter=Q(tools__use=ServerTool.Use.SUSPENDED))
        return super().get_queryset(request).annotate(suspended=suspended)

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Server | None:
        server = super().get_object(request, *args, **kwargs)
        # No listing may come between checking the form and saving it.
        return review.lock(server) if server and request.method == "POST" else server

    def get_formset_kwargs(self, request: HttpRequest, obj: Any, inline: Any, prefix: str) -> Any:
        ids: list[Any]
        if request.method == "POST":
            # The tools that were shown, since a listing may have moved them to another page.
            named = re.compile(rf"{prefix}-\d+-id")
            posted = (request.POST.get(key, "") for key in request.POST if named.match(key))
            ids = [pk for pk in posted if pk.isdecimal()]
        else:
            ids = list(_page(request, obj))
        shown = inline.get_queryset(request).filter(pk__in=ids)
        return super().get_formset_kwargs(request, obj, inline, prefix) | {"queryset": shown}

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        context["page"] = _page(request, kwargs["obj"])
        return super().render_change_form(request, context, **kwargs)

    @admin.display(description=_("Tools to review"))
    def suspended(self, server: Any) -> int:
        return int(server.suspended)

    @admin.display(description=_("Kind"))
    def protocol(self, server: Server) -> str | None:
        source = configured().get(server.name)
        return source.protocol if source else None

    @admin.display(description=_("Status"))
    def status(self, server: Server) -> str:
        if server.name not in configured():
            return str(_("Not in the configuration file"))
        return server.problem or str(_("Tools listed") if server.listed_at else _("Not asked yet"))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Server | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Server, form: Any, change: bool) -> None:
        groups = form.cleaned_data["groups"]
        review.set_audience(obj, groups, everyone=obj.is_for_everyone, actor=person(request))

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        # Without saving: this only gathers what changed, for the admin's own history.
        formset.save(commit=False)
        for row in formset.initial_forms:
            if row.has_changed():
                chosen = {name: row.cleaned_data[name] for name in CHOICES}
                review.set_use(row.instance, **chosen, actor=person(request))
