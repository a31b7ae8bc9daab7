"""Does the call log's index say what the sealed events do? A changed row could hide a call."""

from project.audit import chain, index
from project.audit.formats import Entry, Json
from project.audit.models import CallSummary, read_payload
from project.audit.verification.report import Report

# After every problem in the record itself.
LAST = float("inf")


class IndexCheck:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.open: dict[str, Json] = {}
        self.ended: dict[str, Json] = {}
        self.found = 0

    def add(self, entry: Entry) -> None:
        if entry.position is None:
            return
        kind, call_id = entry.header["kind"], entry.header["call_id"]
        if kind == "call.proposed" and call_id:
            self.open[call_id] = {}
        if kind not in index.STATE_AFTER or (fields := self.open.get(call_id)) is None:
            return
        tool, actor_id = entry.header["tool"], entry.header["actor_id"]
        before = fields.get("state")
        fields |= index.changes(kind, entry.at, tool, actor_id, read_payload(entry.text))
        if entry.text is None:
            for name in index.FROM_DETAILS.get(kind, []):
                fields.pop(name, None)
        if index.is_final(before, fields["state"], actor_id):
            self.ended[call_id] = self.open.pop(call_id)
        if len(self.ended) == chain.BATCH:
            self._compare(self.ended)
            self.ended = {}

    def finish(self) -> None:
        rest = list((self.ended | self.open).items())
        for start in range(0, len(rest), chain.BATCH):
            self._compare(dict(rest[start : start + chain.BATCH]))
        if extra := CallSummary.objects.count() - self.found:
            self.report.fail(LAST, f"The call log has calls that no event proposed: {extra:,}.")

    def _compare(self, expected: dict[str, Json]) -> None:
        rows = {str(row["id"]): row for row in CallSummary.objects.filter(pk__in=expected).values()}
        self.found += len(rows)
        for call_id, fields in expected.items():
            if call_id not in rows:
                self.report.fail(LAST, f"The call log leaves out call {call_id}.")
            elif wrong := [name for name in fields if rows[call_id][name] != fields[name]]:  # type: ignore[literal-required]
                names = ", ".join(wrong)
                self.report.fail(LAST, f"The call log is wrong about call {call_id}: {names}.")
