from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from assistant.models import Assistant
from assistant.tools import registry
from assistant.tools.tool import Kind

MODES = {
    "auto": _("The model decides"),
    "none": _("Never call a tool"),
    "required": _("Begin each turn with some tool"),
}


class AssistantForm(forms.ModelForm[Assistant]):
    model = forms.ChoiceField(
        label=_("Model"), required=False, help_text=_("SAYSO_ASSISTANT_MODELS adds to this list.")
    )
    tools = forms.MultipleChoiceField(
        label=_("Tools"), required=False, widget=forms.CheckboxSelectMultiple
    )
    tool_choice = forms.ChoiceField(label=_("Tool choice"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # What is chosen stays on offer, so that saving drops no tool that is only suspended.
        tools = {name: f"{name} ({_('not available now')})" for name in self.instance.tools}
        for name, tool in registry.all_tools().items():
            tools[name] = f"{name} ({Kind(tool.kind).label.lower()})"
        models = {"": _("The default (%(model)s)") % {"model": settings.SAYSO_MODEL}}
        if self.instance.model:
            models[self.instance.model] = f"{self.instance.model} ({_('not available now')})"
        models |= {name: name for name in [settings.SAYSO_MODEL, *settings.SAYSO_ASSISTANT_MODELS]}
        forced = {name: _("Begin each turn with %(tool)s") % {"tool": name} for name in tools}
        self._offer("model", models)
        self._offer("tools", dict(sorted(tools.items())))
        self._offer("tool_choice", {**MODES, **forced})

    def clean(self) -> None:
        super().clean()
        choice, tools = self.cleaned_data.get("tool_choice"), self.cleaned_data.get("tools", [])
        if choice and choice not in [*MODES, *tools]:
            self.add_error("tool_choice", _("Choose one of this assistant's own tools."))

    def _offer(self, name: str, choices: dict[str, Any]) -> None:
        if isinstance(field := self.fields.get(name), forms.ChoiceField):
            field.choices = list(choices.items())
