"""The control for one value. It only turns text into JSON: the tool's validation judges that."""

import json
import re
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from approvals.queue.forms import schemas
from assistant.tools.tool import Json
from project.web.display import readable, text_of

# A string that is longer than the first, or allowed to be longer than the second, gets a box.
LINE, MOST_FOR_A_LINE = 80, 400
EITHER = {"number", "string"}
DECIMAL = re.compile(r"-?\d+(\.\d+)?")
LITERAL = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?|true|false")


class ChoiceField(forms.TypedChoiceField):
    """One of some JSON values, of any type."""

    def __init__(self, allowed: list[Any], value: Any) -> None:
        choices = {json.dumps(choice): text_of(choice) or _("Not set") for choice in allowed}
        super().__init__(choices=choices, coerce=json.loads, initial=json.dumps(value))


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str | None:
        return super().to_python(lines(value or ""))


class DecimalField(forms.DecimalField):
    """Carried as a string, so that no digit is lost."""

    def clean(self, value: Any) -> Any:
        number = super().clean(value)
        if number is not None and self.initial and number == Decimal(self.initial):
            return self.initial
        return None if number is None else str(number)


class LooseField(forms.CharField):
    """Where several types will do: a number or a truth value if it reads as one, or else text."""

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return json.loads(text) if LITERAL.fullmatch(text) else text or None


def control(options: list[Json], value: Any, *, may_be_empty: bool) -> forms.Field:
    listed = [schemas.listed(option) for option in options]
    if all(listed) or isinstance(value, bool):
        allowed = [item for items in listed for item in items] or [True, False]
        return ChoiceField([*([None] if may_be_empty else []), *allowed, value], value)

    kinds = {option["type"] for option in options if "type" in option}
    text = "" if value is None else readable(value)
    common: Json = {"required": False, "initial": text}
    digits = forms.TextInput({"inputmode": "decimal"})
    number_errors = {"invalid": _("Enter a number with a point and no commas, such as 1250.50.")}
    if any("type" not in option for option in options) and value is not None:
        kinds = {"string"} if isinstance(value, str) else set()
    if kinds == {"integer"}:
        return forms.IntegerField(widget=digits, **common)
    # A Decimal is described as a number, or as either, and is stored as a string.
    is_exact = isinstance(value, str) and DECIMAL.fullmatch(value)
    if (kinds == {"number"} and is_exact) or (kinds == EITHER and (is_exact or value is None)):
        return DecimalField(widget=digits, error_messages=number_errors, **common)
    if kinds == {"number"}:
        return forms.FloatField(widget=digits, error_messages=number_errors, **common)
    room = max(option.get("maxLength", 0) for option in options)
    is_long = room > MOST_FOR_A_LINE or len(text) > LINE or "\n" in lines(text)
    widget = _textarea(text) if is_long else forms.TextInput()
    if kinds == {"string"} or (isinstance(value, str) and "string" in kinds):
        empty = None if may_be_empty else ""
        return TextField(widget=widget, strip=False, empty_value=empty, **common)
    return LooseField(widget=widget, **common)


def lines(text: str) -> str:
    # Browsers send every line break as CRLF.
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _textarea(text: str) -> forms.Textarea:
    rows = sum(1 + len(line) // 70 for line in text.split("\n"))
    return forms.Textarea({"rows": min(max(rows + 1, 4), 30)})
