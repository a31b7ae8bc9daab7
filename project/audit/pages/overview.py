"""The figures of the overview, for a span of days."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from statistics import median

from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import TruncDate
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from project.audit.filters import Span
from project.audit.index import ERRORS, STATES, UNFINISHED
from project.audit.models import CallSummary, Event, read_payload
from project.audit.pages import charts
from project.audit.people import People

# Someone is pointed out who decides this often, approves this share, and is typically this quick.
STAMP_DECISIONS, STAMP_SHARE, STAMP_SECONDS = 10, 0.95, 10

OUTCOMES = [
    ("success", _("Succeeded"), {"succeeded"}),
    ("neutral", _("Not allowed or withdrawn"), {"rejected", "refused", "expired", "cancelled"}),
    ("danger", _("Failed or unknown"), ERRORS),
    ("warning", _("Still open"), UNFINISHED),
]
TOKENS = [("info", _("Input, cached")), ("accent", _("Input, new")), ("success", _("Output"))]


@dataclass
class Tally:
    """What one tool, one approver or everything together comes to."""

    calls: int = 0
    automatic: int = 0
    errors: int = 0
    approvals: int = 0
    # For each decision, the seconds since the request was made.
    waits: list[float] = field(default_factory=list)
    # The most that each can have taken: less than the wait, for someone working through a queue.
    paces: list[float] = field(default_factory=list)

    @property
    def decisions(self) -> int:
        return len(self.waits)

    @property
    def approval_rate(self) -> float | None:
        return self.approvals / self.decisions if self.waits else None

    @property
    def typical_wait(self) -> float | None:
        return median(self.waits) if self.waits else None

    @property
    def typical_pace(self) -> float:
        return median(self.paces)

    @property
    def is_rubber_stamp(self) -> bool:
        return (
            self.decisions >= STAMP_DECISIONS
            and self.approvals >= STAMP_SHARE * self.decisions
            and self.typical_pace < STAMP_SECONDS
        )


@dataclass
class Usage:
    requests: int = 0
    errors: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    usd: Decimal = Decimal(0)

    @property
    def cache_rate(self) -> float | None:
        return self.cache_read_tokens / self.input_tokens if self.input_tokens else None


class Overview:
    def __init__(self, span: Span) -> None:
        self.span = span
        since, until = span.cleaned_data["since"], span.cleaned_data["until"]
        # Keeps a link to the log within these days.
        self.query = urlencode({"since": since, "until": until})
        self.days = [since + timedelta(days=n) for n in range((until - since).days + 1)]
        self.total, self.usage = Tally(), Usage()
        self._tools: dict[str, Tally] = defaultdict(Tally)
        self._models: dict[str, Usage] = defaultdict(Usage)
        # Votes and model requests that cannot be counted, since their details are erased.
        self.left_out = 0

        self._count_calls()
        self._count_votes()
        self._count_usage()
        self.tools = sorted(self._tools.items(), key=lambda item: -item[1].calls)
        self.models = sorted(self._models.items(), key=lambda item: -item[1].requests)

    def _count_calls(self) -> None:
        states: Counter[str] = Counter()
        by_day = {day: [0.0] * len(OUTCOMES) for day in self.days}
        site_day = TruncDate("at", tzinfo=timezone.get_default_timezone())
        calls = self.span.within(CallSummary.objects.all()).annotate(day=site_day)
        groups = calls.values_list("day", "tool", "state", "is_automatic").annotate(Count("pk"))
        for day, tool, state, is_automatic, count in groups:
            states[state] += count
            for number, (_tone, _label, members) in enumerate(OUTCOMES):
                by_day[day][number] += count if state in members else 0
            for tally in [self.total, self._tools[tool]]:
                tally.calls += count
                tally.automatic += count if is_automatic else 0
                tally.errors += count if state in ERRORS else 0
        self.states = [(s, n, n / self.total.calls) for s, n in states.most_common() if s in STATES]
        self.calls_chart = charts.daily([(tone, name) for tone, name, _states in OUTCOMES], by_day)

    def _count_votes(self) -> None:
        asked = CallSummary.objects.filter(pk=OuterRef("call_id")).values("at")
        votes = self.span.within(Event.objects.filter(kind="request.voted")).order_by("at")
        rows = votes.annotate(asked_at=Subquery(asked)).values_list(
            "tool", "actor_id", "at", "asked_at", "payload__text"
        )
        approvers: dict[int | None, Tally] = defaultdict(Tally)
        last_vote: dict[int | None, datetime] = {}
        for tool, actor_id, at, asked_at, text in rows.iterator():
            if not (decision := read_payload(text).get("decision")) or not asked_at:
                self.left_out += 1
                continue
            free_at: datetime = max(asked_at, last_vote.get(actor_id) or asked_at)
            last_vote[actor_id] = at
            for tally in [self.total, self._tools[tool], approvers[actor_id]]:
                tally.approvals += decision == "approve"
                tally.waits.append((at - asked_at).total_seconds())
            approvers[actor_id].paces.append((at - free_at).total_seconds())
        people = People(approvers)
        ranked = sorted(approvers.items(), key=lambda item: -item[1].decisions)
        self.approvers = [(people.get(pk), tally) for pk, tally in ranked]
        self.rubber_stamps = [
            (who, tally) for who, tally in self.approvers if tally.is_rubber_stamp
        ]

    def _count_usage(self) -> None:
        by_day: dict[date, Usage] = {day: Usage() for day in self.days}
        zone = timezone.get_default_timezone()
        requests = self.span.within(Event.objects.filter(kind="model.requested"))
        for at, text in requests.values_list("at", "payload__text").iterator():
            if not (details := read_payload(text)):
                self.left_out += 1
                continue
            day = by_day[at.astimezone(zone).date()]
            usd = Decimal(details.get("usd") or 0)
            for usage in [self.usage, self._models[details.get("model", "")], day]:
                usage.requests += 1
                usage.errors += "error" in details
                usage.input_tokens += details.get("input_tokens", 0)
                usage.cache_read_tokens += details.get("cache_read_tokens", 0)
                usage.output_tokens += details.get("output_tokens", 0)
                usage.usd += usd

        tokens: dict[date, list[float]] = {
            day: [u.cache_read_tokens, u.input_tokens - u.cache_read_tokens, u.output_tokens]
            for day, u in by_day.items()
        }
        self.tokens_chart = charts.daily(TOKENS, tokens)
        costs = {day: [float(usage.usd)] for day, usage in by_day.items()}
        self.cost_chart = charts.daily([("accent", _("US dollars"))], costs)
