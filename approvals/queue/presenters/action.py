"""What a request would do: every value, where it came from, and what deserves a second look."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from django.db.models import prefetch_related_objects
from django.template.loader import render_to_string
from django.utils.functional import cached_property
from django.utils.safestring import SafeString

from approvals.models import Revision
from approvals.queue.presenters.progress import Progress
from approvals.requests import cautions, hidden_text
from approvals.requests.provenance import labels
from approvals.requests.provenance.origin import Origin, Source
from project.core.paths import Path
from project.core.text import scalars
from project.web import display, tables

TONES = {
    Source.TYPED: "success",
    Source.OWN_ADDRESS: "success",
    Source.VOUCHED: "success",
    Source.OUTSIDERS: "danger",
    Source.FILE: "danger",
    Source.RUNNING_TEXT: "danger",
    Source.MODEL: "warning",
}

in_full = partial(tables.table, leaf=partial(tables.plain, show=hidden_text.in_full))


@dataclass(frozen=True)
class Step:
    """How one revision differs from the one before it."""

    revision: Revision
    arguments: list[tuple[str, str, str]]
    facts: list[tuple[str, str, str]]


class Action:
    def __init__(self, progress: Progress, page: str | None) -> None:
        """`page` is where its conversation is shown, or None if the reader may not see that."""
        self.request, self.tool, self.page = progress.request, progress.tool, page
        self.shown, self.description = progress.request.current, progress.description

    @cached_property
    def preview(self) -> str:
        """The tool's own picture of the action, such as an email that looks like one."""
        if not (self.tool and self.shown.was_made_for(self.tool)):
            return ""
        # A template would show the gap as it is, and push the rest out of sight.
        has_gap = any(map(hidden_text.has_gap, scalars(self.shown.arguments)))
        return "" if has_gap else self.description.picture

    @cached_property
    def origins(self) -> list[Origin]:
        return labels.of(self.shown, self.tool) if self.tool else []

    @cached_property
    def cautions(self) -> list[cautions.Caution]:
        return cautions.of(self.request, self.tool)

    @property
    def is_alarming(self) -> bool:
        return any(caution.is_alarming for caution in self.cautions)

    @property
    def arguments(self) -> list[tuple[str, SafeString]]:
        by_path = defaultdict(list)
        for origin in self.origins:
            by_path[origin.path].append(origin)

        def leaf(path: Path, value: Any) -> SafeString:
            return self._value(path, display.text_of(value), by_path[path])

        return [
            (display.label(name), tables.table(value, leaf, (name,)))
            for name, value in self.description.ordered_arguments.items()
        ]

    @property
    def facts(self) -> dict[str, Any]:
        return {k: v for k, v in self.description.facts.items() if k in self.shown.facts}

    @cached_property
    def steps(self) -> list[Step]:
        """Newest first."""
        if self.shown.number == 1:
            return []
        earlier = [r for r in self.request.revisions.all() if r.number <= self.shown.number]
        prefetch_related_objects(earlier, "author")
        return [
            Step(
                new,
                display.changes(old.arguments, new.arguments),
                display.changes(old.facts, new.facts),
            )
            for new, old in pairwise(sorted(earlier, key=lambda revision: -revision.number))
        ]

    def _value(self, path: Path, text: str, origins: list[Origin]) -> SafeString:
        context = {
            "text": text,
            "present": self.description.present(path),
            "is_shown_above": self.preview and self.description.pictures(text),
            "name": next((origin.name for origin in origins), ""),
            "findings": [
                (origin, TONES.get(origin.source, "quiet"), self.tool and origin.warns(self.tool))
                for origin in origins
            ],
            "page": self.page,
        }
        return render_to_string("approvals/queue/parts/value.html", context)
