"""A length of time, typed as a number and a unit."""

from datetime import timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from approvals.rules.summary import UNITS, in_units

CHOICES = [("minutes", _("minutes")), ("hours", _("hours")), ("days", _("days"))]
LONGEST = timedelta(days=365)


class DurationWidget(forms.MultiWidget):
    def __init__(self) -> None:
        super().__init__(
            {
                "count": forms.NumberInput({"min": 1}),
                "unit": forms.Select(choices=CHOICES),
            }
        )

    def decompress(self, value: timedelta | None) -> list[Any]:
        return list(in_units(value)) if value else [None, "hours"]


class DurationField(forms.MultiValueField):
    widget: Any = DurationWidget

    def __init__(self, **options: Any) -> None:
        parts = [forms.IntegerField(min_value=1), forms.ChoiceField(choices=CHOICES)]
        super().__init__(parts, **options)
        count, unit = self.widget.widgets
        count.attrs["aria-label"] = self.label
        unit.attrs["aria-label"] = format_lazy(_("{label}: unit"), label=self.label)

    def compress(self, data_list: list[Any]) -> timedelta | None:
        count, unit = data_list or (None, None)
        if not count:
            return None
        if not unit:
            raise ValidationError(_("Choose a unit."))
        if count > LONGEST / UNITS[unit]:
            raise ValidationError(_("Give a year at most."))
        return timedelta(**{unit: count})
