"""A form made from a tool's JSON Schema.

It only turns text into JSON values. The tool's own validation judges them.
"""

import json
import re
from decimal import Decimal
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _
from pydantic_core import from_json

from assistant.tools.tool import Json
from project.core.errors import InvalidError
from project.web import display
from project.web.display import label

# A string that is longer than the first, or allowed to be longer than the second, gets a box.
LINE, MOST_FOR_A_LINE = 80, 400
# Keeps an argument's name apart from the page's own fields and the form's own methods.
PREFIX = "argument-"
EITHER = {"number", "string"}
DECIMAL = re.compile(r"-?\d+(\.\d+)?")


class ArgumentsForm(forms.Form):
    def __init__(self, schema: Json, arguments: Json, data: QueryDict | None = None) -> None:
        super().__init__(data, label_suffix="", use_required_attribute=False)
        self.original, self.required = arguments, schema.get("required", [])
        properties = schema.get("properties", {})
        self.names = {PREFIX + name: name for name in properties | arguments}
        for key, name in self.names.items():
            self.fields[key] = field = _field(
                _options(properties.get(name), schema),
                arguments.get(name),
                is_optional=name not in self.required and name not in arguments,
            )
            field.label = label(name)
            if isinstance(described := properties.get(name), dict):
                field.help_text = _(described.get("description", ""))

    @property
    def arguments(self) -> Json:
        """A field that was left alone keeps its value to the byte. An emptied one is left out."""
        edited = dict(self.original)
        for key, name in self.names.items():
            if _lines(self[key].data or "") != _lines(self.fields[key].initial):
                edited[name] = self.cleaned_data[key]
                if edited[name] is None and name not in self.required:
                    del edited[name]
        return edited

    def add_refusal(self, error: InvalidError) -> None:
        """Put each of the tool's objections beside its field."""
        for path, objection in (error.fields or {"": error.message}).items():
            problem = _(objection)
            name, _dot, within = path.partition(".")
            if field := self.fields.get(PREFIX + name):
                is_nested = within and isinstance(field, JsonField)
                self.add_error(PREFIX + name, f"{within}: {problem}" if is_nested else problem)
            else:
                self.add_error(None, f"{path}: {problem}" if path else problem)


class ChoiceField(forms.TypedChoiceField):
    """One of some JSON values, of any type."""

    def __init__(self, allowed: list[Any], value: Any) -> None:
        choices = [(json.dumps(v), display.text_of(v) or _("Not set")) for v in allowed]
        super().__init__(choices=dict(choices), coerce=json.loads, initial=json.dumps(value))


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str | None:
        return super().to_python(_lines(value or ""))


class DecimalField(forms.DecimalField):
    """Carried as a string, so that no digit is lost."""

    def clean(self, value: Any) -> Any:
        number = super().clean(value)
        if number is not None and self.initial and number == Decimal(self.initial):
            return self.initial
        return None if number is None else str(number)


class JsonField(forms.CharField):
    def clean(self, value: Any) -> Any:
        try:
            return from_json(value, allow_inf_nan=False) if value and value.strip() else None
        except ValueError as error:
            message = _("This is not valid JSON: %(cause)s") % {"cause": error}
            raise forms.ValidationError(message) from None


def _options(schema: Any, root: Json, depth: int = 8) -> list[Json]:
    """The alternatives that a schema allows, with references followed. {} allows anything."""
    if not isinstance(schema, dict) or not depth:
        return [{}]
    if reference := schema.get("$ref"):
        target: Any = root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        return _options(target, root, depth - 1)
    parts = schema.get("anyOf") or schema.get("oneOf") or []
    if parts or len(parts := schema.get("allOf", [])) == 1:
        return [option for part in parts for option in _options(part, root, depth - 1)]
    if isinstance(schema.get("type"), list) and "enum" not in schema:
        return [schema | {"type": kind} for kind in schema["type"]]
    return [schema]


def _field(options: list[Json], value: Any, *, is_optional: bool) -> forms.Field:
    may_be_empty = is_optional or any(option.get("type") == "null" for option in options)
    options = [option for option in options if option.get("type") != "null"]
    listed = [_listed(option) for option in options]
    if all(listed):
        allowed = [item for items in listed for item in items]
        return ChoiceField([*([None] if may_be_empty else []), *allowed, value], value)

    kinds = {str(option.get("type")) for option in options}
    text = "" if value is None else str(value)
    common: Json = {"required": False, "initial": text}
    digits = forms.TextInput({"inputmode": "decimal"})
    number_errors = {"invalid": _("Enter a number with a point and no commas, such as 1250.50.")}
    if kinds == {"integer"}:
        return forms.IntegerField(widget=digits, **common)
    # A Decimal is described as a number, or as either, and is stored as a string.
    is_exact = isinstance(value, str) and DECIMAL.fullmatch(value)
    if (kinds == {"number"} and is_exact) or (kinds == EITHER and (is_exact or value is None)):
        return DecimalField(widget=digits, error_messages=number_errors, **common)
    if kinds == {"number"}:
        return forms.FloatField(widget=digits, error_messages=number_errors, **common)
    if kinds == {"string"}:
        room = max(option.get("maxLength", 0) for option in options)
        is_long = room > MOST_FOR_A_LINE or len(text) > LINE or "\n" in _lines(text)
        widget = _textarea(text) if is_long else forms.TextInput()
        empty = None if may_be_empty else ""
        return TextField(widget=widget, strip=False, empty_value=empty, **common)
    text = "" if value is None else json.dumps(value, indent=2, ensure_ascii=False)
    widget = _textarea(text, spellcheck="false", **{"class": "json"})
    return JsonField(widget=widget, required=False, initial=text)


def _listed(option: Json) -> list[Any]:
    if "const" in option:
        return [option["const"]]
    return list(option.get("enum", [True, False] if option.get("type") == "boolean" else []))


def _textarea(text: str, **attributes: str) -> forms.Textarea:
    rows = sum(1 + len(line) // 70 for line in text.split("\n"))
    return forms.Textarea({"rows": min(max(rows + 1, 4), 30), **attributes})


def _lines(text: str) -> str:
    # Browsers send every line break as CRLF.
    return text.replace("\r\n", "\n").replace("\r", "\n")
