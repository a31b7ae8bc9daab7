from collections.abc import Iterator
from typing import Annotated, Any

from django import forms
from django.conf import settings
from django.core.files.base import ContentFile
from django.utils.html import escape
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import Field, NonNegativeInt, TypeAdapter

from assistant.helpdesk.importing import folders, layouts, sheets
from assistant.helpdesk.importing.batch import Mappings
from assistant.helpdesk.importing.values import DateOrder
from assistant.helpdesk.models import Upload
from assistant.tools.tool import Json
from project.core.text import printable, sha256

LISTING = TypeAdapter(dict[Annotated[str, Field(min_length=1, max_length=4096)], NonNegativeInt])


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput(attrs={"accept": ",".join([*folders.SUFFIXES, ".zip"])})

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data]


class DatesForm(forms.Form):
    date_order = forms.ChoiceField(
        label=_("Dates"),
        choices=[("", _("Work it out from the file")), *DateOrder.choices],
        required=False,
        help_text=_("Needed only where every date could be read both ways, like 01/02/2025."),
        # Articles have no dates.
        widget=forms.Select if "orders" in settings.SAYSO_HELPDESK else forms.HiddenInput,
    )


class UploadForm(DatesForm):
    field_order = ["chosen", "folder", "makes_public"]

    chosen = FilesField(
        label=_("Files"),
        max_length=255,
        required=False,
        help_text=_("Up to 100 files, 50 MB and 200,000 rows at a time."),
    )
    # The page's script sends its files end to end, and lists their paths and sizes: an upload
    # keeps no paths, and may have fewer files than a help centre does.
    folder = forms.FileField(
        label=_("Or a folder"),
        max_length=250,
        required=False,
        allow_empty_file=True,
        widget=forms.FileInput(
            {
                "webkitdirectory": True,
                "data-suffixes": " ".join(folders.SUFFIXES),
                "data-litter": folders.LITTER,
            }
        ),
    )
    listing = forms.CharField(required=False, widget=forms.HiddenInput)
    makes_public = forms.BooleanField(
        label=_("Make these articles public"),
        required=False,
        help_text=_("People who have not signed in can read them too."),
        widget=None if "articles" in settings.SAYSO_HELPDESK else forms.HiddenInput,
    )
    encoding = forms.ChoiceField(
        label=_("Encoding of tables"),
        choices=[("", "UTF-8"), *((name, name) for name in sheets.ENCODINGS)],
        required=False,
        widget=forms.Select if "orders" in settings.SAYSO_HELPDESK else forms.HiddenInput,
    )

    def clean(self) -> None:
        if folder := self.cleaned_data.get("folder"):
            try:
                sizes = LISTING.validate_json(self.cleaned_data.get("listing", ""))
            except ValueError:
                sizes = {}
            if not (sizes and sum(sizes.values()) == folder.size):
                self.add_error("folder", _("The folder did not arrive whole. Upload it as a zip."))
                return
            packed = folders.zipped((path, folder.read(size)) for path, size in sizes.items())
            self.cleaned_data.setdefault("chosen", []).append(ContentFile(packed, f"{folder}/"))
        elif not (self.errors or self.cleaned_data["chosen"]):
            self.add_error("chosen", _("Choose files or a folder."))


class ColumnsForm(DatesForm):
    """A choice for each column of each header in an upload."""

    def __init__(self, upload: Upload, data: Any = None) -> None:
        super().__init__(data, initial={"date_order": upload.date_order})
        self.tables: list[Json] = upload.report.get("tables", [])
        choices = [
            (layouts.KEEP, _("Keep, for the assistant to show")),
            (layouts.IGNORE, _("Ignore")),
            *((title, title) for title in layouts.FIELDS),
        ]
        for table in self.tables:
            for name, column in self._columns(table):
                chosen = table["choices"].get(column["heading"].casefold(), "")
                if chosen:
                    usual = gettext("Automatic")
                elif column["read_as"]:
                    usual = gettext("Automatic: %(field)s") % {"field": column["read_as"]}
                else:
                    usual = gettext("Not used")
                self.fields[name] = forms.ChoiceField(
                    label=printable(column["heading"]),
                    # Help is shown as HTML.
                    help_text=escape(printable(column["example"])),
                    choices=[("", usual), *choices],
                    initial=chosen,
                    required=False,
                )

    def sections(self) -> Iterator[tuple[str, list[forms.BoundField]]]:
        for table in self.tables:
            yield table["source"], [self[name] for name, _column in self._columns(table)]

    def mappings(self) -> Mappings:
        return {
            table["key"]: {
                column["heading"].casefold(): self.cleaned_data[name]
                for name, column in self._columns(table)
                if self.cleaned_data[name]
            }
            for table in self.tables
        }

    @staticmethod
    def _columns(table: Json) -> Iterator[tuple[str, Json]]:
        # Named by heading, since a page that was left open may show other columns.
        for column in table["columns"]:
            yield f"column-{sha256(table['key'] + column['heading'])[:12]}", column
