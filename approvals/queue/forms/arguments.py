"""A form made from a tool's JSON Schema, with a control for each value at any depth.

The arguments so far travel whole in a hidden field, and the controls only change them. So what
has no control on this page, or was left alone, keeps its value to the byte.
"""

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.utils.translation import gettext as _
from pydantic_core import from_json

from approvals.queue.forms.controls import control, lines
from approvals.queue.forms.objections import objections
from approvals.queue.forms.parts import Key, Part
from assistant.tools.tool import Json
from project.core.errors import InvalidError

# Far below the number of fields that Django accepts in one request.
PARTS_ON_A_PAGE = 300
MOST_FROM_OTHER_PAGES = 5


class ArgumentsForm(forms.Form):
    def __init__(
        self, schema: Json, arguments: Json, data: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__({}, label_suffix="", use_required_attribute=False)
        self.schema, sent = schema, data or {}
        try:
            draft = sent.get("draft")
            start = {**(from_json(draft, allow_inf_nan=False) if draft else deepcopy(arguments))}
            page = int(sent.get("page", 0))
        except (TypeError, ValueError):
            raise BadRequest from None
        self._lay_out(start, page, sent)
        self.is_finished = False
        if data is not None:
            self._take(sent)

    @property
    def arguments(self) -> Json:
        return dict(self.root.value)

    def is_valid(self) -> bool:
        """Adding a row or turning a page leads back to the form, with nothing wrong."""
        return self.is_finished and super().is_valid()

    def add_refusal(self, error: InvalidError) -> None:
        """Put each of the tool's objections beside the part that it names."""
        first, _text = next(objections(error, self.root))
        self._lay_out(self.arguments, self.page, {}, first.path)
        for part, text in objections(error, self.root):
            if text in part.errors or (part.errors and part.kind == "value"):
                continue
            part.errors.append(text)
            if part is self.root or not part.is_shown:
                if not part.path or len(self.non_field_errors()) < MOST_FROM_OTHER_PAGES:
                    self.add_error(None, f"{part.trail}: {text}" if part.path else text)
            elif part.kind == "value":
                self.add_error(part.name, text)
            else:
                self.errors[part.name] = self.error_class(part.errors)

    def _take(self, sent: Mapping[str, Any]) -> None:
        """Work what was typed, and the button that was pressed, into the arguments."""
        grown = next((p for p in self.shown if f"add-{p.name}" in sent and p.may_grow), None)
        gone = next((p for p in self.shown if f"remove-{p.name}" in sent and p.may_go), None)
        turn = ("later" in sent) - ("earlier" in sent)
        for part in gone or []:
            self.errors.pop(part.name, None)
        if grown and grown.field and not (self.errors or self.cleaned_data[grown.name]):
            self.add_error(grown.name, _("Fill this in."))
        if self.errors:
            return
        self._apply_controls()
        focus = None
        if grown:
            focus = grown.grow(self.cleaned_data.get(grown.name, ""))
        elif gone:
            gone.remove()
            focus = gone.path[:-1]
        self.is_finished = not (grown or gone or turn)
        self._lay_out(self.arguments, self.page + turn, {}, None if gone else focus)
        for part in self.shown:
            part.has_focus = part.path == focus
        if grown and (new := next((p for p in self.shown if p.has_focus), None)):
            self._start_typing_in(new)

    def _start_typing_in(self, new: Part) -> None:
        if field := next((part.field for part in new if part.field), None):
            field.field.widget.attrs["autofocus"], new.has_focus = True, False

    def _apply_controls(self) -> None:
        for part in self.root:
            if part.is_open and part.value is None:
                part.contents()
        changed = [
            part
            for part in self.shown
            if part.kind == "value"
            and part.name in self.cleaned_data
            and lines(self.data[part.name]) != lines(self.fields[part.name].initial)
        ]
        for part in changed:
            if (value := self.cleaned_data[part.name]) is None:
                part.clear()
            else:
                part.put(value)
        for holder in {part.parent for part in changed}:
            if holder and holder.path and holder.kind == "object":
                holder.drop_leftovers()

    def _lay_out(
        self,
        arguments: Json,
        page: int,
        sent: Mapping[str, Any],
        turn_to: tuple[Key, ...] | None = None,
    ) -> None:
        self.root = Part(self.schema, arguments)
        parts = list(self.root)[1:]
        page = next((n // PARTS_ON_A_PAGE for n, p in enumerate(parts) if p.path == turn_to), page)
        self.pages = max(len(parts) - 1, 0) // PARTS_ON_A_PAGE + 1
        self.page = min(max(page, 0), self.pages - 1)
        for part in parts[self.page * PARTS_ON_A_PAGE :][:PARTS_ON_A_PAGE]:
            holder: Part | None = part
            while holder and not holder.is_shown:
                holder.is_shown, holder = True, holder.parent
        self.shown = [part for part in parts if part.is_shown]

        # In ASCII, which a browser posts back unaltered.
        state = {"draft": json.dumps(arguments), "page": str(self.page)}
        self.fields = {
            name: forms.CharField(initial=text, widget=forms.HiddenInput)
            for name, text in state.items()
        }
        self._bound_fields_cache: dict[str, forms.BoundField] = {}
        for part in self.shown:
            if field := _field(part):
                self.fields[part.name] = field
                part.field = self[part.name]
        self.data = {name: sent.get(name, field.initial) for name, field in self.fields.items()}
        self.full_clean()
        # The tool judges what was left alone, even where its control could not have made it.
        for name, field in self.fields.items():
            if lines(self.data[name]) == lines(field.initial):
                self.errors.pop(name, None)


def _field(part: Part) -> forms.Field | None:
    if part.takes_names:
        return forms.CharField(label=_("Name of a new field"), required=False, initial="")
    if part.kind != "value":
        return None
    field = control(part.options, part.value, may_be_empty=part.may_be_empty)
    field.label, field.help_text = part.label, part.help_text
    return field
