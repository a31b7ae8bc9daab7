"""How far a request has come."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from approvals.models import ApprovalRequest, Note, Requirement, Vote
from approvals.queue.lists import Tab
from approvals.requests import cautions, lifecycle, revisions
from approvals.staffing import Staff
from assistant.models.calls import State
from assistant.tools import registry
from assistant.tools.description import Description
from assistant.tools.tool import Tool
from project.accounts.models import User

SOON = timedelta(hours=4)


@dataclass(frozen=True)
class Quorum:
    requirement: Requirement
    approvers: list[User]
    # How many people could approve it, those who have included.
    available: int

    @property
    def given(self) -> int:
        return min(len(self.approvers), self.requirement.quorum)

    @property
    def missing(self) -> int:
        return self.requirement.quorum - self.given

    @property
    def is_short(self) -> bool:
        return self.available < self.requirement.quorum


class Progress:
    """A request as `viewer` finds it. `progress_of` makes these."""

    def __init__(
        self, request: ApprovalRequest, viewer: User, staff: Staff, tool: Tool | None
    ) -> None:
        self.request, self.viewer, self.staff, self.tool = request, viewer, staff, tool
        self.call = request.call

    @cached_property
    def votes(self) -> list[Vote]:
        return sorted(self.request.current.votes.all(), key=lambda vote: vote.pk)

    @cached_property
    def description(self) -> Description:
        return revisions.describe(self.request, self.tool)

    @property
    def title(self) -> str:
        return self.description.title

    @property
    def summary(self) -> str:
        return self.description.summary

    @property
    def background(self) -> dict[str, Any]:
        return {k: v for k, v in self.description.facts.items() if k in self.request.background}

    @property
    def has_warning(self) -> bool:
        return bool(cautions.of(self.request, self.tool))

    @property
    def is_pending(self) -> bool:
        return self.request.is_pending

    @property
    def is_overdue(self) -> bool:
        return self.is_pending and lifecycle.is_overdue(self.request)

    @property
    def expires_soon(self) -> bool:
        return self.is_pending and self.request.expires_at - timezone.now() < SOON

    @cached_property
    def quorums(self) -> list[Quorum]:
        approvers = [v.voter for v in self.votes if v.voter and v.decision == Vote.Decision.APPROVE]
        return [
            Quorum(
                requirement,
                # A closed request is history: who is a supervisor today does not change it.
                [
                    p
                    for p in approvers
                    if not self.is_pending
                    or p.pk in self.staff.accepted(requirement) - self.request.barred_ids
                ],
                self.staff.available(self.request, requirement),
            )
            for requirement in self.request.required
        ]

    @property
    def furthest(self) -> Quorum | None:
        """The quorum that is furthest from being met."""
        return max(self.quorums, key=lambda q: (q.missing, q.requirement.quorum), default=None)

    @property
    def takes_several(self) -> bool:
        requirements = self.request.required
        return len(requirements) > 1 or any(r.quorum > 1 for r in requirements)

    @property
    def is_short(self) -> bool:
        short = (self.staff.is_ever_short(self.request, r) for r in self.request.required)
        return self.is_pending and any(short)

    @property
    def waits_for_escalation(self) -> bool:
        return self.is_pending and any(quorum.is_short for quorum in self.quorums)

    @property
    def is_escalated(self) -> bool:
        return any(quorum.requirement.is_escalated for quorum in self.quorums)

    @property
    def has_voted(self) -> bool:
        return any(vote.voter_id == self.viewer.pk for vote in self.votes)

    @property
    def may_withdraw(self) -> bool:
        return self.has_voted and self.call.can_be_cancelled and not self.call.started_at

    @property
    def is_barred(self) -> bool:
        return self.viewer.pk in self.request.barred_ids

    @property
    def is_own(self) -> bool:
        return self.call.requester_id == self.viewer.pk

    @property
    def awaits_viewer(self) -> bool:
        """Whether to offer a decision. The action has the last word."""
        if not self.is_pending or self.is_overdue or self.is_barred or self.has_voted:
            return False
        return any(self.viewer.pk in self.staff.accepted(q.requirement) for q in self.quorums)

    @property
    def needs_settling(self) -> bool:
        return self.call.state == State.UNKNOWN

    @property
    def needs_following_up(self) -> bool:
        return self.request.calls_for_following_up and not self.request.followed_up_at

    @property
    def was_corrected(self) -> bool:
        return self.call.corrected_at is not None

    def belongs_in(self, tab: Tab) -> bool:
        return {
            Tab.PENDING: self.is_pending,
            Tab.UNKNOWN: self.needs_settling or (self.needs_following_up and self.was_corrected),
            Tab.EXPIRED: self.needs_following_up and not self.was_corrected,
            Tab.DECIDED: not self.is_pending,
        }[tab]

    @property
    def stage(self) -> str:
        """What the viewer can do here. A page that was drawn at another stage is out of date."""
        if self.awaits_viewer:
            return "mend" if self.request.problem else "decide"
        if self.needs_settling:
            return "settle"
        return "follow_up" if self.needs_following_up else "read"

    @property
    def result(self) -> Any:
        return self.call.result_for(self.viewer)

    @property
    def remarks(self) -> list[Note]:
        notes = [] if self.is_own else self.request.notes.all()
        return [note for note in notes if note.kind == Note.Kind.REMARK]

    @property
    def question_state(self) -> str:
        if not (self.is_pending and (questions := self.request.questions.all())):
            return ""
        return _("Answered") if all(q.answered_at for q in questions) else _("Question asked")

    @property
    def account(self) -> str:
        """Who closed the request, and how. Empty while it is pending."""
        if self.was_corrected and self.needs_following_up:
            return _("A late result overturned the check")
        for note in reversed(self.request.notes.all()):
            if note.kind != Note.Kind.REMARK:
                words = {"what": note.get_kind_display(), "name": _name(note.author)}
                return _("%(what)s by %(name)s") % words
        if self.is_pending:
            return ""
        if self.request.state == ApprovalRequest.State.REJECTED:
            return _("Rejected by %(name)s") % {"name": _name(self.votes[-1].voter)}
        # A changed MCP tool or a restored backup also closes a request as cancelled.
        if self.call.state == State.CANCELLED:
            return _("Cancelled by the requester")
        if self.request.denied_by_rule:
            return _("Denied by the rule “%(rule)s”") % {"rule": self.request.denied_by_rule}
        if self.request.state != ApprovalRequest.State.APPROVED:
            return str(self.request.get_state_display())
        if self.request.approved_by_rule:
            return _("Approved by the rule “%(rule)s”") % {"rule": self.request.approved_by_rule}
        if self.request.confirmed_at:
            text = _("Confirmed by the requester, under the rule “%(rule)s”")
            return text % {"rule": self.request.requester_rule}
        names = ", ".join(_name(vote.voter) for vote in self.votes)
        return _("Approved by %(name)s") % {"name": names}


def progress_of(rows: QuerySet[ApprovalRequest], viewer: User) -> list[Progress]:
    """In a fixed number of queries, however many rows there are."""
    found = rows.prefetch_related(
        "call__requester",
        "call__tenant",
        "requirements__group",
        "requirements__escalation_group",
        "revision__votes__voter",
        "questions",
        "notes__author",
    )
    staff, tools = Staff(), registry.all_tools() if found else {}
    return [Progress(request, viewer, staff, tools.get(request.call.tool)) for request in found]


def _name(person: User | None) -> str:
    return str(person) if person else _("a deleted account")
