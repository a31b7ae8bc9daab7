"""The lines of the two logs."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from project.audit.models import CallSummary, Event
from project.audit.people import People, Person
from project.core.text import scalars
from project.web.localisation import wording

GIST_CHARACTERS = 110
# The details worth a glance, for kinds that have many.
GISTS = {
    "model.requested": ["model", "error"],
    "snapshot.stored": ["snapshot"],
    "audit.payloads_erased": ["cause"],
}


@dataclass(frozen=True)
class CallRow:
    call: CallSummary
    # As the model wrote it, where no such tool exists.
    name: str
    gist: str
    requester: Person | None
    voters: list[Person | None]
    is_confirmed: bool


@dataclass(frozen=True)
class EventRow:
    event: Event
    actor: Person | None
    subject: str
    gist: str


def call_rows(calls: list[CallSummary]) -> list[CallRow]:
    events = Event.objects.filter(
        call_id__in=[call.pk for call in calls],
        kind__in=["call.proposed", "request.revised", "request.voted", "request.confirmed"],
    )
    details: dict[UUID | None, dict[str, Any]] = defaultdict(dict)
    voters: dict[UUID | None, list[int | None]] = defaultdict(list)
    events = events.select_related("payload").order_by("pk")
    for event in events:
        details[event.call_id] |= event.details
        if event.kind == "request.voted" and event.actor_id not in voters[event.call_id]:
            voters[event.call_id].append(event.actor_id)
    confirmed = {event.call_id for event in events if event.kind == "request.confirmed"}
    people = People(pk for call in calls for pk in [call.requester_id, *voters[call.pk]])
    return [
        CallRow(
            call,
            name=call.tool or details[call.pk].get("name") or _("Unknown tool"),
            gist=_gist(list(scalars(details[call.pk].get("arguments")))),
            requester=people.get(call.requester_id, details[call.pk].get("subject")),
            voters=[people.get(pk) for pk in voters[call.pk]],
            is_confirmed=call.pk in confirmed,
        )
        for call in calls
    ]


def event_rows(events: list[Event]) -> list[EventRow]:
    people = People(event.actor_id for event in events)
    rows = []
    for event in events:
        details = dict(event.details)
        actor, subject = details.pop("actor", None), details.pop("subject", None)
        if event.kind in GISTS:
            details = {name: details.get(name) for name in GISTS[event.kind]}
        named = [
            f"{wording('field', name, name.replace('_', ' '))}: {', '.join(values)}"
            for name, value in details.items()
            if (values := list(scalars(value)))
        ]
        about = subject if subject and subject != actor else ""
        rows.append(EventRow(event, people.get(event.actor_id, actor), about, _gist(named)))
    return rows


def _gist(values: list[str]) -> str:
    # Shortest first: an order number or an address says more than the start of a long text.
    return Truncator(" · ".join(sorted(values, key=len))).chars(GIST_CHARACTERS)
