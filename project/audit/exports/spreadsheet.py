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
]
EVENT_COLUMNS = [
    *["event", "time", "kind", "tool", "actor_id", "actor", "subject"],
    *["call", "conversation", "details", "erased"],
]


def calls(rows: QuerySet[CallSummary]) -> Pieces:
    """A row for each call."""
    yield BYTE_ORDER_MARK + _text([CALL_COLUMNS]), 0
    for batch in paging.batches(rows):
        cells = {str(call.pk): _first_cells(call) for call in batch}
        for entry in chain.loose_entries(Event.objects.filter(call_id__in=cells)):
            row = cells[entry.header["call_id"]]
            row["conversation"] = entry.header["conversation_id"]
            if entry.text is None:
                row["erased"] = "yes"
            _fill(row, entry.header["kind"], read_payload(entry.text))
        yield _text([row[name] for name in CALL_COLUMNS] for row in cells.values()), len(batch)


def events(rows: QuerySet[Event]) -> Pieces:
    """A row for each event."""
    yield BYTE_ORDER_MARK + _text([EVENT_COLUMNS]), 0
    for batch in paging.batches(rows.select_related("payload")):
        yield _text(map(_event_cells, batch)), len(batch)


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
    elif kind == "request.voted" and details:
        column = "approved_by" if details["decision"] == "approve" else "rejected_by"
        row[column] = ", ".join(filter(None, [row[column], details["actor"]]))
        if details["reason"]:
            row["reasons"] = f"{row['reasons']}\n{details['actor']}: {details['reason']}".strip()
    rules = [details.get("rule"), *(asked["rule"] for asked in details.get("requirements", []))]
    row["rules"] = ", ".join(filter(None, rules)) or row["rules"]


def _event_cells(event: Event) -> list[Any]:
    details = dict(event.details)
    names = [details.pop("actor", None), details.pop("subject", None)]
    return [
        *[event.pk, timestamp(event.at), event.kind, event.tool, event.actor_id, *names],
        *[event.call_id, event.conversation_id, details or "", "yes" if event.is_erased else ""],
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
