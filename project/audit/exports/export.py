"""One export, whether a page, the API or the command asked for it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.utils import timezone
from django.utils.translation import gettext as _

from project.audit import access, checkpoints
from project.audit.exports import json_lines, spreadsheet
from project.audit.filters import CallFilter, EventFilter, PersonField
from project.audit.models import Event
from project.audit.people import People
from project.audit.record import record
from project.core.errors import InvalidError, NotFoundError

if TYPE_CHECKING:
    # django-stubs makes this the project's user model, which is in a layer above.
    from django.contrib.auth.models import _User as User

FORMATS = {"jsonl": "application/x-ndjson; charset=utf-8", "csv": "text/csv; charset=utf-8"}
SCOPES = ["record", "calls", "events"]
FILTERS = list(CallFilter.base_fields | EventFilter.base_fields)


@dataclass
class Export:
    filename: str
    content_type: str
    # Calls in an export of calls, and otherwise events.
    total: int
    # Text, each piece with the number of those that it holds.
    pieces: Iterator[tuple[str, int]]

    def stream(self, on_progress: Callable[[int, int], object]) -> Iterator[str]:
        done = 0
        for text, count in self.pieces:
            done += count
            # The record changes meanwhile, so only the end is reported as complete.
            on_progress(done, max(self.total, done + 1))
            yield text
        on_progress(done, done)


def start(
    file_format: str, scope: str | None, filters: Mapping[str, Any], *, actor: "User | None"
) -> Export:
    """Check and record an export. `actor` is None on the command line."""
    if actor and not access.may_read(actor):
        raise NotFoundError(_("Not found."))
    given = {name: filters[name] for name in FILTERS if filters.get(name)}
    scope = scope or _implied_scope(file_format, given)
    form = CallFilter(given) if scope == "calls" else EventFilter(given)
    _check(file_format, scope, form)

    record("audit.exported", actor=actor, format=file_format, scope=scope, filters=_kept(form))
    checkpoints.catch_up()
    if isinstance(form, CallFilter):
        calls = form.rows()
        total = calls.count()
        pieces = (
            spreadsheet.calls(calls) if file_format == "csv" else json_lines.calls(calls, given)
        )
    else:
        events = Event.objects.all() if scope == "record" else form.rows()
        total = events.count()
        if file_format == "csv":
            pieces = spreadsheet.events(events)
        else:
            pieces = json_lines.record() if scope == "record" else json_lines.events(events, given)
    now = timezone.localtime(timezone=timezone.get_default_timezone())
    filename = f"sayso-{scope}-{now:%Y%m%d-%H%M%S}.{file_format}"
    return Export(filename, FORMATS[file_format], total, pieces)


def _kept(form: CallFilter | EventFilter) -> dict[str, Any]:
    """The filters, with people by their usernames: erasure would not find a part of a name."""
    kept = dict(form.data)
    for name in kept:
        if isinstance(form.fields[name], PersonField) and (ids := form.cleaned_data[name]):
            handles = [person.handle for person in map(People(ids).get, ids) if person]
            kept[name] = handles if len(handles) > 1 else handles[0]
    return kept


def _implied_scope(file_format: str, given: Mapping[str, Any]) -> str:
    if given.keys() - CallFilter.base_fields.keys():
        return "events"
    return "calls" if given or file_format == "csv" else "record"


def _check(file_format: str, scope: str, form: CallFilter | EventFilter) -> None:
    problems = {name: " ".join(map(str, errors)) for name, errors in form.errors.items()}
    for name in form.data.keys() - ({} if scope == "record" else form.fields).keys():
        problems[name] = _("This filter does not apply to what is being exported.")
    for name, value, choices in [("format", file_format, FORMATS), ("scope", scope, SCOPES)]:
        if value not in choices:
            problems[name] = _("Choose one of: %(choices)s.") % {"choices": ", ".join(choices)}
    if problems:
        raise InvalidError(_("The export cannot be made as it was asked for."), fields=problems)
