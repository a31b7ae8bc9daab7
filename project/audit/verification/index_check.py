"""Do the call log and the word lists follow from the chain? A changed row could hide a call."""

from project.audit import chain, index, search
from project.audit.formats import Entry, Json
from project.audit.models import CallSummary, WordList, read_payload
from project.audit.verification.report import Report

# After every problem in the record itself.
LAST = float("inf")


class IndexCheck:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.open: dict[str, Json] = {}
        self.ended: dict[str, Json] = {}
        self.found = 0
        self.block = 0
        self.texts: list[str | None] = []

    def add(self, entry: Entry) -> None:
        if entry.position is None:
            return
        if (block := search.block_of(entry.position)) != self.block:
            self._compare_words()
            self.block, self.texts = block, []
        self.texts.append(entry.text)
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
        self._compare_words()
        rest = list((self.ended | self.open).items())
        for start in range(0, len(rest), chain.BATCH):
            self._compare(dict(rest[start : start + chain.BATCH]))
        if extra := CallSummary.objects.count() - self.found:
            self.report.fail(LAST, f"The call log has calls that no event proposed: {extra:,}.")

    def _compare_words(self) -> None:
        stored = WordList.objects.filter(pk=self.block).first()
        if stored and stored.words != search.words(self.texts):
            self.report.fail(LAST, f"The search index is wrong about block {self.block}.")

    def _compare(self, expected: dict[str, Json]) -> None:
        rows = {str(row["id"]): row for row in CallSummary.objects.filter(pk__in=expected).values()}
        self.found += len(rows)
        for call_id, fields in expected.items():
            if call_id not in rows:
                self.report.fail(LAST, f"The call log leaves out call {call_id}.")
            elif wrong := [name for name in fields if rows[call_id][name] != fields[name]]:  # type: ignore[literal-required]
                names = ", ".join(wrong)
                self.report.fail(LAST, f"The call log is wrong about call {call_id}: {names}.")
