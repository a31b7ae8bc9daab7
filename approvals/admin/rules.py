"""The rule editor. A rule is saved only after its effect on requests has been shown."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.forms import model_to_dict
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from approvals.actions import rules as actions
from approvals.admin import rule_preview
from approvals.admin.forms import APPROVERS, TIMING, ConditionFormSet, RuleForm, catalogue
from approvals.models import Condition, Rule
from approvals.rules import validation
from approvals.rules.summary import summary
from assistant.tools.tool import Json
from project.core.errors import ActionError, ConflictError
from project.core.text import canonical, sha256
from project.web.admin_access import ListedByRole, person
from project.web.admin_versions import VERSION

SECTIONS = [
    (None, {"fields": ["name", "is_active"]}),
    (_("Applies to"), {"fields": ["tool", "requester_group", "currency"]}),
    (_("Then"), {"fields": ["outcome", *APPROVERS, "daily_cap"]}),
    (_("While it waits"), {"fields": TIMING, "classes": ["timing"]}),
]


class RuleAdmin(ListedByRole[Rule]):
    list_display = ["name", "meaning", "is_active", "last_editor"]
    list_filter = ["outcome", "is_active", "tool"]
    search_fields = ["name"]

    class Media:
        css = {"all": ["approvals/rule-editor.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rule]:
        related = ["requester_group", "approver_group", "escalation_group", "last_editor"]
        return Rule.objects.select_related(*related).prefetch_related("conditions")

    @admin.display(description=_("What it says"))
    def meaning(self, rule: Rule) -> str:
        tests = list(rule.conditions.all())
        if warning := rule.is_active and validation.warning(rule, tests):
            return format_html('{}<p class="rule-warning">{}</p>', summary(rule, tests), warning)
        return summary(rule, tests)

    def has_view_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return person(request).is_auditor or super().has_view_permission(request, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return actions.may(person(request), "add")

    def has_change_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return actions.may(person(request), "change")

    def has_delete_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return actions.may(person(request), "delete")

    def delete_model(self, request: HttpRequest, obj: Rule) -> None:
        actions.delete_rule(obj, actor=person(request))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Rule]) -> None:
        for rule in queryset:
            actions.delete_rule(rule, actor=person(request))

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Json | None = None,
    ) -> HttpResponse:
        # Not the stock view, which saves at once, and would hold a transaction while simulating.
        rule = self.get_object(request, unquote(object_id)) if object_id else Rule()
        if rule is None:
            raise Http404
        if actions.may(person(request), "change" if rule.pk else "add"):
            return self._edit(request, rule)
        if request.method == "POST" or not (rule.pk and self.has_view_permission(request)):
            raise PermissionDenied
        return self._page(request, rule, meaning=self.meaning(rule))

    def _edit(self, request: HttpRequest, rule: Rule) -> HttpResponse:
        stored = list(rule.conditions.all()) if rule.pk else []
        before = actions.values(rule, stored)
        seen = request.POST.get(VERSION, actions.version(rule) if rule.pk else "")
        conflict = self._conflict(rule, seen) if rule.pk else None
        data = request.POST if request.method == "POST" else None
        form = RuleForm(data, instance=rule)
        # First, since it gives `rule` the tool against which conditions are checked.
        is_valid = form.is_valid()
        # With no initial values, every posted row counts as changed and so is checked.
        initial = None if data else [model_to_dict(test) for test in stored]
        formset = ConditionFormSet(data, initial=initial, form_kwargs={"rule": rule})
        context: Json = {
            "sections": list(AdminForm(form, SECTIONS, {})),
            "form": form,
            "formset": formset,
            "catalogue": catalogue(),
            "version": seen,
        }
        if conflict:
            return self._page(request, rule, conflict=conflict, **context)
        if not (formset.is_valid() and is_valid):
            return self._page(request, rule, errors=form.is_bound, **context)

        tests = formset.conditions()
        digest = sha256(canonical([before, actions.values(rule, tests)]))
        if request.POST.get("previewed") == digest:
            try:
                return self._save(request, rule, tests, seen)
            except ActionError as error:
                messages.error(request, error.message)
        elif "previewed" in request.POST:
            messages.warning(request, _("The rule has changed since its preview. Check it again."))
        preview = {
            "digest": digest,
            "summary": summary(rule, tests),
            "warning": validation.warning(rule, tests),
            "report": rule_preview.simulate(rule, tests, editor=person(request)),
            "columns": rule_preview.History.labels,
        }
        return self._page(request, rule, preview=preview, **context)

    def _conflict(self, stored: Rule, seen: str) -> Json | None:
        try:
            actions.check_version(stored, seen)
        except ConflictError as error:
            return {"message": error.message, "meaning": self.meaning(stored)}
        return None

    def _save(
        self, request: HttpRequest, rule: Rule, tests: list[Condition], seen: str
    ) -> HttpResponse:
        log = self.log_change if rule.pk else self.log_addition
        actions.save_rule(rule, tests, actor=person(request), seen=seen)
        log(request, rule, summary(rule, tests))
        messages.success(request, _("The rule “%(name)s” was saved.") % {"name": rule.name})
        return redirect("admin:approvals_rule_changelist")

    def _page(self, request: HttpRequest, rule: Rule, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {
            "title": rule.name if rule.pk else _("Add a rule"),
            "opts": self.opts,
            "rule": rule,
            "may_delete": rule.pk and self.has_delete_permission(request),
        }
        return TemplateResponse(request, "admin/approvals/rule/editor.html", context)
