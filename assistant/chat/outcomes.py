"""Whether the assistant helped, for the auditors' overview.

The record's indexes find the span's conversations, so none outside it is read.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assistant.chat.access import with_state
from assistant.models import Conversation, Entry, ToolCall
from assistant.tools.tool import Kind
from project.audit.filters import Span
from project.audit.models import Event
from project.core.database import ExistsByRow

# With nothing under way, a conversation that has been quiet for this long was left.
QUIET = timedelta(hours=1)

OUTCOMES = {
    "solved": ("success", _("Confirmed solved")),
    "handed_over": ("info", _("Handed over to a person")),
    "not_solved": ("danger", _("Said not solved")),
    "left": ("neutral", _("Left without saying")),
    "going_on": ("warning", _("Still going on")),
}


@dataclass
class Replies:
    """How soon a first reply came, and how often none has."""

    typical_wait: float | None
    answered: int
    unanswered: int

    @classmethod
    def of(cls, times: Iterable[tuple[datetime, datetime | None]]) -> "Replies":
        each = [(replied - asked).total_seconds() if replied else None for asked, replied in times]
        waits = [wait for wait in each if wait is not None]
        return cls(median(waits) if waits else None, len(waits), len(each) - len(waits))


class Outcomes:
    def __init__(self, span: Span) -> None:
        self.span = span
        self.counts: Counter[str] = Counter()
        self.assistant = Replies.of(self._count_conversations())
        self._count_handovers()
        self.total = self.counts.total()
        self.rows = [
            (tone, name, self.counts[key], self.counts[key] / (self.total or 1))
            for key, (tone, name) in OUTCOMES.items()
        ]

    @property
    def has_any(self) -> bool:
        handovers = self.person.answered + self.person.unanswered
        return bool(self.total or handovers or self.rated_down.exists())

    @property
    def rated_down(self) -> QuerySet[Entry]:
        # SQLite uses no index for the NOT that `is_helpful=False` becomes.
        rated = Entry.objects.filter(is_helpful__isnull=False, is_helpful__in=[False])
        return self.span.within(rated, "created_at").order_by("-created_at", "-pk")

    def _count_conversations(self) -> Iterator[tuple[datetime, datetime | None]]:
        """Gives the times of each one's first message and first reply as it goes."""
        started = self._events("conversation.started").values("conversation_id")
        entries = Entry.objects.filter(conversation=OuterRef("pk"))
        # A request's card is a reply too.
        card = ToolCall.objects.filter(
            conversation=OuterRef("conversation"), step=OuterRef("position"), kind=Kind.WRITE
        )
        replies = entries.filter(~Q(text="") | Q(ExistsByRow(card)), kind=Entry.Kind.MODEL)
        rows = with_state(Conversation.objects.filter(pk__in=started)).annotate(
            first_asked=_first(entries.filter(kind=Entry.Kind.USER)),
            first_reply=_first(replies),
            had_staff=Q(is_handed_over=True) | Q(handover_ended_at__isnull=False),
        )
        fields = ["first_asked", "first_reply", "had_staff", "is_solved", "state", "updated_at"]
        found, kept = rows.values_list(*fields).iterator(), 0
        for asked, replied, had_staff, is_solved, state, updated_at in found:
            kept += 1
            if had_staff:
                self.counts["handed_over"] += 1
            elif asked:
                self.counts[_outcome(is_solved, state, updated_at)] += 1
            if asked:
                yield asked, replied
        # By erasure or retention.
        self.deleted = started.distinct().count() - kept

    def _count_handovers(self) -> None:
        kept = Conversation.objects.filter(pk=OuterRef("conversation_id"))
        # With `about`, it is a reviewer's question about a request.
        replies = Entry.objects.filter(
            conversation=OuterRef("conversation_id"),
            kind=Entry.Kind.STAFF,
            about=None,
            created_at__gte=OuterRef("at"),
        )
        handovers = self._events("ticket.handed_over").filter(ExistsByRow(kept))
        self.person = Replies.of(handovers.values_list("at", _first(replies)))

    def _events(self, kind: str) -> QuerySet[Event]:
        return self.span.within(Event.objects.filter(kind=kind, call_id=None))


def _first(entries: QuerySet[Entry]) -> Subquery:
    return Subquery(entries.order_by("created_at").values("created_at")[:1])


def _outcome(is_solved: bool | None, state: str, updated_at: datetime) -> str:
    if is_solved is not None:
        return "solved" if is_solved else "not_solved"
    is_over = state == Conversation.State.IDLE and updated_at < timezone.now() - QUIET
    return "left" if is_over else "going_on"
