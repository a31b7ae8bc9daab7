"""The rule editor's forms. They show what `rules.validation` finds beside the field at fault."""

from datetime import timedelta
from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy as _

from approvals.admin.durations import DurationField
from approvals.models import Condition, Rule
from approvals.rules import currencies, paths, validation
from approvals.rules.conditions import AGES
from approvals.rules.summary import duration
from assistant.tools import registry
from assistant.tools.tool import Json
from project.accounts.fields import GroupField
from project.accounts.models import supervisor_groups

TIMING = ["remind_after", "escalate_after", "escalation_group", "expire_after"]
APPROVERS = ["quorum", "approver_group", "needs_fresh_sign_in", "edit_needs_another"]
# The fields that mean something only with some outcomes.
ONLY_FOR = {
    "daily_cap": [Rule.Outcome.AUTOMATIC, Rule.Outcome.REQUESTER],
    **{name: [Rule.Outcome.APPROVALS] for name in [*APPROVERS, *TIMING]},
}
MAX_CONDITIONS = 20


class RuleForm(forms.ModelForm[Rule]):
    tool = forms.ChoiceField(label=_("Tool"), required=False)
    requester_group = GroupField(
        Group.objects.order_by("name"),
        label=_("Asked for by"),
        required=False,
        empty_label=_("Anyone"),
    )
    approver_group = GroupField(
        supervisor_groups().order_by("name"),
        label=_("From the group"),
        required=False,
        empty_label=_("Any supervisors"),
        help_text=_(
            "To list a group here, give it the permission “Can approve and reject requests” "
            "under Groups."
        ),
    )
    escalation_group = GroupField(
        supervisor_groups().order_by("name"),
        label=_("Escalate to"),
        required=False,
        empty_label=_("Nobody"),
        help_text=_("From then on, this group's approvals count too."),
    )

    class Meta:
        model = Rule
        fields = [
            *["name", "is_active", "tool", "requester_group", "currency"],
            *["outcome", *APPROVERS, "daily_cap", *TIMING],
        ]
        field_classes = dict.fromkeys(
            ["remind_after", "escalate_after", "expire_after"], DurationField
        )
        labels = {"daily_cap": _("Daily cap")}
        help_texts = {
            "name": _("Reviewers see it on each request that the rule routes."),
            "currency": _(
                "Of its amounts. In another currency it still asks people or denies, "
                "but lets nothing through without staff."
            ),
            "quorum": _("Different people, and never the requester."),
            "needs_fresh_sign_in": _("They confirm who they are first. No API token can approve."),
            "edit_needs_another": _("Whoever edits a request cannot then approve it."),
            "daily_cap": _("For each user. Past it, staff decide."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        tools = {"": _("Any tool")} | {name: t.title for name, t in registry.write_tools().items()}
        tools.setdefault(self.instance.tool, self.instance.tool)
        cast(forms.ChoiceField, self.fields["tool"]).choices = list(tools.items())
        defaults = {
            "remind_after": settings.SAYSO_REMINDER_SECONDS,
            "expire_after": settings.SAYSO_REQUEST_SECONDS,
        }
        for name, seconds in defaults.items():
            wait = duration(timedelta(seconds=seconds))
            self.fields[name].help_text = _("If empty, %(wait)s.") % {"wait": wait}

        self.fields["currency"].required = self.fields["currency"].show_hidden_initial = False

    def clean_currency(self) -> str:
        return str(self.cleaned_data["currency"].upper() or self.instance.currency)

    def clean(self) -> None:
        super().clean()
        # The page hides the fields of other outcomes, so whatever they hold is dropped.
        for name, outcomes in ONLY_FOR.items():
            if self.cleaned_data.get("outcome") not in outcomes:
                self.errors.pop(name, None)
                self.cleaned_data[name] = getattr(Rule(), name)
        if not self.errors:
            for name, problem in validation.problems(Rule(**self.cleaned_data)).items():
                self.add_error(name, problem)


class ConditionForm(forms.Form):
    field = forms.CharField(label=_("Field"), max_length=200, widget=forms.Select)
    operator = forms.ChoiceField(label=_("Test"), choices=[("", "—"), *Condition.Operator.choices])
    value = forms.CharField(label=_("Value"), max_length=1000)

    def __init__(self, *args: Any, rule: Rule, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.rule = rule
        tool = registry.write_tools().get(rule.tool)
        known = paths.testable(tool) if tool else {}
        labels = {"": "—"} | {name: _label(name, field) for name, field in known.items()}
        # Kept on show even if the tool lacks it, so that no condition vanishes unnoticed.
        chosen = self["field"].value() or ""
        labels.setdefault(chosen, chosen)
        self.fields["field"].widget.choices = list(labels.items())
        for field in self.fields.values():
            field.widget.attrs["aria-label"] = field.label

    def clean(self) -> None:
        if not self.errors:
            parts = {name: self.cleaned_data[name] for name in ["field", "operator", "value"]}
            self.condition = Condition(**parts)
            validation.clean_condition(self.rule, self.condition)


class BaseConditionFormSet(forms.BaseFormSet[ConditionForm]):
    def conditions(self) -> list[Condition]:
        kept = [form for form in self.forms if form not in self.deleted_forms]
        return [form.condition for form in kept if form.cleaned_data]


ConditionFormSet = forms.formset_factory(
    ConditionForm,
    BaseConditionFormSet,
    extra=0,
    can_delete=True,
    max_num=MAX_CONDITIONS,
    validate_max=True,
)


def catalogue() -> Json:
    """For the page's script: each tool's fields, with their tests and a hint for each."""
    return {
        tool.name: {
            name: {
                "label": _label(name, field),
                "isCurrency": bool(currencies.NAME.search(name)),
                "tests": {test: _hint(field, test) for test in validation.OPERATORS[field.kind]},
            }
            for name, field in paths.testable(tool).items()
        }
        for tool in registry.write_tools().values()
    }


def _hint(field: paths.Field, test: str) -> str:
    field = field.entry if field.kind == paths.Kind.LIST else field
    if test in AGES:
        return str(_("Number of days"))
    if field.kind in (paths.Kind.DATE, paths.Kind.MOMENT):
        return str(_("YYYY-MM-DD"))
    return ", ".join(field.choices)


def _label(name: str, field: paths.Field) -> str:
    is_fact = name.startswith("facts.")
    return _("%(label)s (fact)") % {"label": field.label} if is_fact else field.label
