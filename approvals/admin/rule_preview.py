"""What a draft rule, with the others, would have done to past requests and will do to open ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from uuid import UUID

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals import access
from approvals.models import ApprovalRequest, Condition, Revision, Rule
from approvals.requests import cautions, quorums
from approvals.rules import routing
from approvals.rules.routing import Match, Route
from assistant.models.calls import WAITING
from assistant.tools import registry
from assistant.tools.tool import Tool
from project.accounts.models import User
from project.web.localisation import site_day

LATEST = 300
# Sampled apart, so that a busy week cannot push them out of sight.
LATEST_REJECTED = 200
EXAMPLES = 10
NOT_BEGUN = Q(call__state__in=WAITING, call__began_at=None)


class Verdict(models.TextChoices):
    AUTOMATIC = "automatic", _("Approved automatically")
    REQUESTER = "requester", _("Left to the requester")
    PEOPLE = "people", _("Sent to staff")
    DENIED = "denied", _("Denied")


class History(models.TextChoices):
    APPROVED = "approved", _("Approved")
    EDITED = "edited", _("Edited first")
    REJECTED = "rejected", _("Rejected")
    OTHER = "other", _("Other")


@dataclass
class Finding:
    count: int = 0
    # Only those that the editor may see.
    examples: list[Revision] = field(default_factory=list)

    def add(self, revision: Revision) -> None:
        self.count += 1
        if revision.is_visible and len(self.examples) < EXAMPLES:  # type: ignore[attr-defined]
            self.examples.append(revision)

    @property
    def unlisted(self) -> int:
        return self.count - len(self.examples)


@dataclass
class Report:
    tried: int = 0
    matched: int = 0
    uncertain: int = 0
    tally: Counter[tuple[Verdict, History]] = field(default_factory=Counter)
    # People rejected or corrected these, and the rules would now ask no staff.
    let_through: Finding = field(default_factory=Finding)
    # People approved these, and the draft would deny them.
    blocked: Finding = field(default_factory=Finding)
    # What saving it does to requests that are pending, or approved and not begun.
    denied: Finding = field(default_factory=Finding)
    expired: Finding = field(default_factory=Finding)
    hastened: Finding = field(default_factory=Finding)
    sent_to_staff: Finding = field(default_factory=Finding)

    @property
    def rows(self) -> list[tuple[Verdict, list[int]]]:
        return [(verdict, [self.tally[verdict, past] for past in History]) for verdict in Verdict]


class Rulebook:
    """The active rules as they will stand once the draft is saved."""

    def __init__(self, draft: Rule, tests: Sequence[Condition], editor: User) -> None:
        self.draft, self.tests = copy(draft), tests
        # A requirement with no rule's id stands for no rule at all.
        self.draft.pk = draft.pk or 0
        self.draft.last_editor = editor
        saved = Rule.objects.filter(is_active=True).exclude(pk=self.draft.pk)
        self.others = saved.prefetch_related("conditions")

    def route(self, revision: Revision, tool: Tool) -> tuple[Match, Route]:
        """Whether the draft matches, and what follows from all the rules."""
        requester = revision.request.call.requester
        facts = revision.facts | revision.totals | revision.request.background
        values = {
            "arguments": revision.arguments,
            "facts": facts,
            "day": site_day(revision.request.call.created_at),
        }

        def match(rule: Rule, tests: Iterable[Condition]) -> Match:
            applies = rule.is_active and rule.tool in ("", tool.name)
            return routing.match(rule, tests, tool, requester, values) if applies else Match.NO

        own = match(self.draft, self.tests)
        others = [(rule, match(rule, rule.conditions.all())) for rule in self.others]
        return own, routing.combine([(self.draft, own), *others], requester)


def simulate(draft: Rule, tests: Sequence[Condition], *, editor: User) -> Report:
    """Daily caps are ignored, so it errs towards showing more as let through."""
    rules, tools, report = Rulebook(draft, tests, editor), registry.write_tools(), Report()
    revisions = (
        Revision.objects.select_related("request__call__requester")
        .annotate(is_visible=Exists(access.requests(editor).filter(pk=OuterRef("request"))))
        .order_by("-created_at")
    )

    # First revisions, since a rule meets a call before any reviewer edits it.
    for proposal in revisions.filter(request__in=_sample(_requests(tools, {draft.tool})), number=1):
        _try_past(report, rules, proposal, tools[proposal.request.call.tool])

    # Moving a rule to another tool changes things for the one that it leaves.
    former = Rule.objects.filter(pk=draft.pk).values_list("tool", flat=True)
    waiting = _requests(tools, {draft.tool, *former}).filter(
        NOT_BEGUN, expires_at__gt=timezone.now()
    )
    current = revisions.filter(pk__in=waiting.values("revision"))
    for revision in current.prefetch_related("request__requirements"):
        _try_waiting(report, rules, revision, tools[revision.request.call.tool])
    return report


def _requests(tools: dict[str, Tool], named: set[str]) -> QuerySet[ApprovalRequest]:
    return ApprovalRequest.objects.filter(call__tool__in=[t for t in tools if named & {"", t}])


def _sample(requests: QuerySet[ApprovalRequest]) -> set[UUID]:
    ids = requests.order_by("-created_at").values_list("pk", flat=True)
    return {*ids[:LATEST], *ids.filter(state=ApprovalRequest.State.REJECTED)[:LATEST_REJECTED]}


def _try_past(report: Report, rules: Rulebook, proposal: Revision, tool: Tool) -> None:
    own, route = rules.route(proposal, tool)
    verdict, past = _verdict(route, proposal, tool), _history(proposal.request)
    report.tried += 1
    report.matched += own == Match.YES
    report.uncertain += own == Match.UNCERTAIN
    report.tally[verdict, past] += 1
    skips_staff = verdict in (Verdict.AUTOMATIC, Verdict.REQUESTER)
    if skips_staff and past in (History.REJECTED, History.EDITED):
        report.let_through.add(proposal)
    elif route.denied_by is rules.draft and past == History.APPROVED:
        report.blocked.add(proposal)


def _try_waiting(report: Report, rules: Rulebook, revision: Revision, tool: Tool) -> None:
    request = revision.request
    _own, route = rules.route(revision, tool)
    if route.denied_by:
        if route.denied_by is rules.draft:
            report.denied.add(revision)
        return
    if not _is_put_to_staff(request, route):
        return
    expires_at = request.created_at + quorums.deadline(route) + request.extension
    if expires_at <= timezone.now():
        report.expired.add(revision)
        return
    if expires_at < request.expires_at:
        report.hastened.add(revision)
    if request.requester_rule:
        report.sent_to_staff.add(revision)


def _is_put_to_staff(request: ApprovalRequest, route: Route) -> bool:
    """Whether it stays with staff or goes to them, and so takes the route's deadline."""
    if name := request.requester_rule or request.approved_by_rule:
        rule = route.requester if request.requester_rule else route.automatic
        return not rule or rule.name != name
    return request.is_pending or bool(quorums.lacking(request, route))


def _verdict(route: Route, proposal: Revision, tool: Tool) -> Verdict:
    if route.denied_by:
        return Verdict.DENIED
    if route.automatic and cautions.allows_automatic(proposal, tool):
        return Verdict.AUTOMATIC
    if route.requester and cautions.allows_requester(proposal, tool):
        return Verdict.REQUESTER
    return Verdict.PEOPLE


def _history(request: ApprovalRequest) -> History:
    if request.state == ApprovalRequest.State.REJECTED:
        return History.REJECTED
    if request.call.changes:
        return History.EDITED
    skipped_staff = request.approved_by_rule or request.requester_rule
    if request.state == ApprovalRequest.State.APPROVED and not skipped_staff:
        return History.APPROVED
    return History.OTHER
