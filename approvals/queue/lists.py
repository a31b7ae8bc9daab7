"""The queue's lists. Each reads a page from an index, so a long queue costs no more."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from approvals import access
from approvals.models import ApprovalRequest, Revision, Vote
from approvals.queue.lanes import NOT_CLOSED, Lanes
from assistant.models import ToolCall
from assistant.models.calls import State
from project.accounts.models import User

PAGE_SIZE = 25
MOST_COUNTED = 999

Requests = QuerySet[ApprovalRequest]


class Tab(models.TextChoices):
    PENDING = "pending", pgettext_lazy("list of requests", "Pending")
    UNKNOWN = "unknown", _("Outcome unknown")
    EXPIRED = "expired", pgettext_lazy("list of requests", "Expired")
    DECIDED = "decided", pgettext_lazy("list of requests", "Decided")


@dataclass(frozen=True)
class Cursor:
    """A place in a list, which stays put while rows before it are decided."""

    at: datetime
    pk: UUID

    def __str__(self) -> str:
        return f"{self.at.isoformat(timespec='microseconds')}_{self.pk}"

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        at, pk = text.split("_")
        return cls(datetime.strptime(at, "%Y-%m-%dT%H:%M:%S.%f%z"), UUID(pk))

    @classmethod
    def of(cls, request: ApprovalRequest, tab: Tab) -> "Cursor":
        at = request.closed_at if tab == Tab.DECIDED else None
        return cls(at or request.created_at, request.pk)


def in_tab(lanes: Lanes, tab: Tab) -> Requests:
    rows = access.requests(lanes.user)
    if tab == Tab.PENDING:
        return rows.filter(lanes.to_see())
    if tab == Tab.UNKNOWN:
        # For an OR, SQLite would read every call.
        calls = ToolCall.objects.values("pk")
        in_doubt = calls.filter(state=State.UNKNOWN).union(calls.filter(corrected_at__isnull=False))
        return rows.filter(call__in=in_doubt, followed_up_at=None)
    if tab == Tab.EXPIRED:
        return rows.filter(
            state=ApprovalRequest.State.EXPIRED, followed_up_at=None, requester_rule=""
        )
    return rows.filter(closed_at__isnull=False)


def awaiting(user: User, rows: Requests) -> Requests:
    """Those of these pending requests that this person can vote on now."""
    voted = Vote.objects.filter(revision=OuterRef("revision"), voter=user)
    theirs = access.decidable(user, rows).exclude(edit_needs_another=True, last_editor=user)
    return theirs.exclude(Exists(voted))


def came_back(user: User) -> Requests:
    """Those that this person lately approved, and that then did not run as they saw them."""
    lately = user.votes.filter(decision=Vote.Decision.APPROVE).order_by("-pk")[:PAGE_SIZE]
    rows = ApprovalRequest.objects.filter(
        NOT_CLOSED, pk__in=list(lately.values_list("revision__request", flat=True))
    )
    return awaiting(user, rows.exclude(revision__cause=Revision.Cause.EDITED)).order_by(
        "created_at"
    )


def waiting_count(user: User, lanes: Lanes | None = None) -> str:
    """How many wait for this supervisor or, for someone who only reads, for anyone."""
    lanes = lanes or Lanes(user)
    if user.is_supervisor:
        return count(awaiting(user, ApprovalRequest.objects.filter(lanes.to_decide())))
    return count(in_tab(lanes, Tab.PENDING).filter(requester_rule=""))


def count(rows: Requests) -> str:
    """Empty for none."""
    found = rows.values("pk")[: MOST_COUNTED + 1].count()
    return f"{MOST_COUNTED}+" if found > MOST_COUNTED else str(found or "")


def onwards(
    rows: Requests, tab: Tab, cursor: Cursor | None, *, backwards: bool = False
) -> Requests:
    """The rows beyond `cursor`, nearest first. Work is oldest first, and history newest first."""
    field = "closed_at" if tab == Tab.DECIDED else "created_at"
    sign, beyond = ("-", "lt") if (tab == Tab.DECIDED) != backwards else ("", "gt")
    if cursor:
        rows = rows.filter(
            Q(**{f"{field}__{beyond}": cursor.at}) | Q(**{f"pk__{beyond}": cursor.pk}),
            **{f"{field}__{beyond}e": cursor.at},
        )
    return rows.order_by(f"{sign}{field}", f"{sign}pk")


def previous_page(rows: Requests, tab: Tab, cursor: Cursor) -> Cursor | None:
    """What the page before `cursor` comes after, or None if that is the first page."""
    earlier = onwards(rows, tab, cursor, backwards=True)[PAGE_SIZE - 1 : PAGE_SIZE]
    return next((Cursor.of(request, tab) for request in earlier), None)


def next_for(user: User, rows: Requests, tab: Tab, done: ApprovalRequest) -> ApprovalRequest | None:
    """What to work on after `done`: the one behind it, or else the oldest."""
    rows = (awaiting(user, rows) if tab == Tab.PENDING else rows).exclude(pk=done.pk)
    return onwards(rows, tab, Cursor.of(done, tab)).first() or onwards(rows, tab, None).first()
