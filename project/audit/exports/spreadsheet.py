"""Exports as CSV, in which nobody's text can become a formula."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from project.audit import chain, paging
from project.audit.exports.json_lines import Pieces
from project.audit.formats import Json, timestamp
from project.audit.models import CallSummary, Event, read_payload
from project.audit.people import PARTICULARS, People
from project.core.text import json_text

# Without this mark, Excel reads UTF-8 as a legacy encoding and spoils accents.
BYTE_ORDER_MARK = "\ufeff"
# Excel spills a longer cell into the rows below.
LONGEST_CELL = 32_000
FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# An Excel that splits at semicolons ignores our quotes, and starts new cells inside a value.
INNER_FORMULA = re.compile(r'(?<=[;\r\n])(?=[ "]{0,9}(=|[+\-@][^;\r\n]*[(|]))')

CALL_COLUMNS = [
    *["call", "time", "tool", "type", "state", "requester_id", "requester", "model"],
    *["approved_by", "rejected_by", "rules", "reasons", "digest", "attempts"],
    *["proposed_arguments", "arguments", "facts", "result", "conversation", "erased"],
    *[f"requester_{name}" for name in PARTICULARS],
    *["approved_by_names", "rejected_by_names"],
]
EVENT_COLUMNS = [
    *["event", "time", "kind", "tool", "actor_id", "actor", "subject"],
    *["call", "conversation", "details", "erased"],
    *[f"{role}_{name}" for role in ["actor", "subject"] for name in PARTICULARS],
]


def calls(rows: QuerySet[CallSummary]) -> Pieces:
    """A row for each call."""
    yield BYTE_ORDER_MARK + _text([CALL_COLUMNS]), 0
    for batch in paging.batches(rows):
        cells = {str(call.pk): _first_cells(call) for call in batch}
        # By call and recorded username, which may since have passed to somebody else.
        actors: dict[tuple[str, str], int | None] = {}
        for entry in chain.loose_entries(Event.objects.filter(call_id__in=cells)):
            row = cells[entry.header["call_id"]]
            row["conversation"] = entry.header["conversation_id"]
            if entry.text is None:
                row["erased"] = "yes"
            details = read_payload(entry.text)
            actors[str(row["call"]), str(details.get("actor"))] = entry.header["actor_id"]
            _fill(row, entry.header["kind"], details)
        people = People([*actors.values(), *(call.requester_id for call in batch)])
        for row in cells.values():
            _name_people(row, people, actors)
        yield _text([row[name] for name in CALL_COLUMNS] for row in cells.values()), len(batch)


def events(rows: QuerySet[Event]) -> Pieces:
    """A row for each event."""
    yield BYTE_ORDER_MARK + _text([EVENT_COLUMNS]), 0
    for batch in paging.batches(rows.select_related("payload")):
        people = People(pk for event in batch for pk in _people_in(event))
        yield _text(_event_cells(event, people) for event in batch), len(batch)


def _first_cells(call: CallSummary) -> Json:
    cells: Json = defaultdict(str, call=call.pk, time=timestamp(call.at), tool=call.tool)
    cells |= {"state": call.state, "requester_id": call.requester_id, "model": call.model}
    cells["type"] = "write" if call.is_write else "read" if call.tool else ""
    return cells


def _fill(row: Json, kind: str, details: Json) -> None:
    for name in ["arguments", "facts", "result", "digest"]:
        row[name] = details.get(name, row[name])
    if kind == "call.proposed":
        row["requester"] = details.get("actor")
        row["proposed_arguments"] = details.get("proposed", row["arguments"])
    elif kind == "call.running":
        row["attempts"] = (row["attempts"] or 0) + 1
    elif kind == "request.revised":
        # Votes belong to one revision.
        row["approved_by"] = ""
    elif kind == "request.confirmed":
        row["approved_by"] = details.get("actor", "")
    elif kind == "request.vote_withdrawn":
        voters = row["approved_by"].split(", ")
        row["approved_by"] = ", ".join(name for name in voters if name != details.get("actor"))
    elif kind == "request.voted" and details:
        column = "approved_by" if details["decision"] == "approve" else "rejected_by"
        row[column] = ", ".join(filter(None, [row[column], details["actor"]]))
        if details["reason"]:
            row["reasons"] = f"{row['reasons']}\n{details['actor']}: {details['reason']}".strip()
    rules = [
        details.get("rule"),
        details.get("requester_rule"),
        *(asked["rule"] for asked in details.get("requirements", [])),
    ]
    row["rules"] = ", ".join(filter(None, rules)) or row["rules"]


def _name_people(row: Json, people: People, actors: dict[tuple[str, str], int | None]) -> None:
    for name, text in people.particulars(row["requester_id"]).items():
        row[f"requester_{name}"] = text
    for column in ["approved_by", "rejected_by"]:
        voters = {name: actors.get((str(row["call"]), name)) for name in row[column].split(", ")}
        names = [people.particulars(pk).get("name", name) for name, pk in voters.items()]
        row[f"{column}_names"] = ", ".join(names)


def _people_in(event: Event) -> list[int | None]:
    return [event.actor_id, event.payload.subject_id if hasattr(event, "payload") else None]


def _event_cells(event: Event, people: People) -> list[Any]:
    details = dict(event.details)
    names = [details.pop("actor", None), details.pop("subject", None)]
    return [
        *[event.pk, timestamp(event.at), event.kind, event.tool, event.actor_id, *names],
        *[event.call_id, event.conversation_id, details or "", "yes" if event.is_erased else ""],
        *[people.particulars(pk).get(name) for pk in _people_in(event) for name in PARTICULARS],
    ]


def _text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = json_text(value) if isinstance(value, dict | list) else str(value)
    if len(text) > LONGEST_CELL:
        text = f"{text[:LONGEST_CELL]} [cut: JSON Lines has all {len(text)} characters]"
    text = INNER_FORMULA.sub("'", text)
    return f"'{text}" if FORMULA.match(text) else text
