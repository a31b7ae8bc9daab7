"""Choosing calls and events. The pages, the API and `audit export` share these forms."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any, Generic, TypeVar

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from project.audit import people, search
from project.audit.index import ERRORS, STATES, UNFINISHED
from project.audit.kinds import KINDS
from project.audit.models import CallSummary, Event
from project.audit.search import Row
from project.web.localisation import site_midnight

Rows = TypeVar("Rows", bound=QuerySet[Any])

ANY = ("", _("Any"))
CONFIRMATIONS = Event.objects.filter(call_id=OuterRef("pk"), kind="request.confirmed")
TYPES = {
    "write": (_("Writes"), Q(is_write=True)),
    "automatic": (_("Approved by a rule"), Q(is_automatic=True)),
    "confirmed": (_("Confirmed by the requester"), Q(Exists(CONFIRMATIONS))),
    "error": (_("Errors"), Q(outcome__in=ERRORS)),
}
PERSON = {"placeholder": _("Name, email or id"), "autocapitalize": "none", "spellcheck": "false"}
MOST_NAMED = 5


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    default_error_messages = {"invalid": _("Give a date, such as 2030-01-31.")}
    default_validators = [MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(2999, 1, 1))]

    def __init__(self, **options: Any) -> None:
        # Only this spelling, since 01/02/2030 is a different day in different countries.
        super().__init__(required=False, input_formats=["%Y-%m-%d"], **options)


class PersonField(forms.CharField):
    """Cleans what names some people to their ids."""

    widget = forms.TextInput(PERSON)

    def clean(self, value: Any) -> list[int]:
        if not (text := super().clean(value)):
            return []
        if not (ids := people.find(text)):
            raise forms.ValidationError(_("Nobody has this name, address, id or username."))
        return ids


class SearchField(forms.CharField):
    def __init__(self, placeholder: object) -> None:
        widget = forms.SearchInput({"placeholder": placeholder})
        super().__init__(label=_("Search"), required=False, max_length=200, widget=widget)


class Period(forms.Form):
    since = DayField(label=pgettext_lazy("first day", "From"))
    until = DayField(label=pgettext_lazy("last day", "To"))

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # Days are the site's, so that a link or an export means the same to every reader.
        if (zone := timezone.get_default_timezone_name()) != timezone.get_current_timezone_name():
            self.fields["since"].help_text = _("Days in %(zone)s") % {"zone": zone}

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("The last day is before the first."))
        for name, ids in self.cleaned_data.items():
            if isinstance(self.fields[name], PersonField) and len(ids) > 1:
                self[name].help_text = _several(ids)

    @property
    def given(self) -> dict[str, str]:
        """The filters that were filled in, as they were typed."""
        return {name: self.data[name] for name in self.fields if self.data.get(name)}

    def within(self, rows: Rows, field: str = "at") -> Rows:
        if since := self.cleaned_data["since"]:
            rows = rows.filter(**{f"{field}__gte": site_midnight(since)})
        if until := self.cleaned_data["until"]:
            rows = rows.filter(**{f"{field}__lt": site_midnight(until + timedelta(days=1))})
        return rows


class Span(Period):
    """The overview's days. It reads every vote and model request in them, so they are limited."""

    LONGEST = 366

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        if (self.cleaned_data["until"] - self.cleaned_data["since"]).days >= self.LONGEST:
            self.add_error("since", _("The overview covers a year at most."))


class Filter(Period, Generic[Row]):
    def rows(self) -> QuerySet[Row]:
        return search.matching(self.unsearched(), self.cleaned_data["q"])

    def unsearched(self) -> QuerySet[Row]:
        """What every filter but the text leaves."""
        raise NotImplementedError


class CallFilter(Filter[CallSummary]):
    q = SearchField(_("An id, a recipient, a reason…"))
    tool = forms.CharField(label=_("Tool"), required=False, widget=forms.Select)
    state = forms.ChoiceField(label=_("State"), required=False, choices=[ANY, *STATES.items()])
    requester = PersonField(label=_("Requester"), required=False)
    approver = PersonField(label=_("Approver"), required=False)
    model = forms.CharField(label=_("Model"), required=False, widget=forms.Select)
    type = forms.ChoiceField(
        label=_("Type"),
        required=False,
        choices=[ANY, *((name, label) for name, (label, _test) in TYPES.items())],
    )

    field_order = ["q", "since", "until", "tool", "state", "type", "requester", "approver", "model"]

    def offer_choices(self) -> None:
        for name in ["tool", "model"]:
            values = sorted({*_values_in_use(name), self.data.get(name, "")} - {""})
            self.fields[name].widget.choices = [ANY, *zip(values, values, strict=True)]

    def unsearched(self) -> QuerySet[CallSummary]:
        chosen = self.cleaned_data
        calls = self.within(CallSummary.objects.all())
        for name in ["tool", "model"]:
            if chosen[name]:
                calls = calls.filter(**{name: chosen[name]})
        if state := chosen["state"]:
            is_open = state in UNFINISHED
            calls = calls.filter(Q(outcome="", state=state) if is_open else Q(outcome=state))
        if chosen["type"]:
            calls = calls.filter(TYPES[chosen["type"]][1])
        if chosen["requester"]:
            calls = calls.filter(requester_id__in=chosen["requester"])
        events = Event.objects.filter(call_id=OuterRef("pk"))
        if chosen["approver"]:
            votes = events.filter(kind="request.voted", actor_id__in=chosen["approver"])
            calls = calls.filter(Exists(votes))
        return calls


class EventFilter(Filter[Event]):
    """For the events that belong to no call."""

    q = SearchField(_("A username, a group, a rule…"))
    kind = forms.ChoiceField(
        label=_("Kind"),
        required=False,
        choices=lambda: [ANY, *_kinds_outside_calls()],
    )
    actor = PersonField(label=_("Done by"), required=False)

    field_order = ["q", "since", "until", "kind", "actor"]

    def unsearched(self) -> QuerySet[Event]:
        chosen = self.cleaned_data
        events = self.within(Event.objects.filter(call_id=None))
        if chosen["kind"]:
            events = events.filter(kind=chosen["kind"])
        if chosen["actor"]:
            events = events.filter(actor_id__in=chosen["actor"])
        return events


def _several(ids: list[int]) -> str:
    first = ids[:MOST_NAMED]
    names = ", ".join(map(str, map(people.People(first).get, first))) + "…" * (ids != first)
    return _("%(count)s people match: %(names)s") % {"count": len(ids), "names": names}


def _kinds_outside_calls() -> list[tuple[str, str]]:
    kinds = [kind for kind in KINDS if not kind.startswith(("call.", "request."))]
    return sorted(((kind, str(KINDS[kind])) for kind in kinds), key=lambda choice: choice[1])


def _values_in_use(field: str) -> Iterator[str]:
    """Hop through the index from one value to the next. DISTINCT would read every row."""
    values = CallSummary.objects.order_by(field).values_list(field, flat=True)
    value: str | None = ""
    while value := values.filter(**{f"{field}__gt": value}).first():
        yield value
