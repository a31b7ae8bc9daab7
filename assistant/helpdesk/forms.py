from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from assistant.helpdesk.importing.values import DateOrder


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput(attrs={"accept": ".csv,.tsv,.txt,.xlsx,.md,.markdown"})

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


class UploadForm(forms.Form):
    chosen = FilesField(
        label=_("Files"),
        max_length=255,
        help_text=_("Up to 100 files, 50 MB and 200,000 rows at a time."),
    )
    date_order = forms.ChoiceField(
        label=_("Dates"),
        choices=[("", _("Work it out from the file")), *DateOrder.choices],
        required=False,
        help_text=_("Needed only where every date could be read both ways, like 01/02/2025."),
        # Articles have no dates.
        widget=forms.Select if "orders" in settings.SAYSO_HELPDESK else forms.HiddenInput,
    )
