"""What a draft rule, together with the others, would have done to past requests."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field

from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals import access
from approvals.models import ApprovalRequest, Condition, Revision, Rule
from approvals.requests import provenance
from approvals.rules import checks, routing
from approvals.rules.routing import Match, Route
from assistant.models import ToolCall
from assistant.tools.tool import Tool
from project.accounts.models import User

LATEST = 300
# Sampled apart, so that a busy week cannot push them out of sight.
LATEST_REJECTED = 200
EXAMPLES = 10


class Verdict(models.TextChoices):
    AUTOMATIC = "automatic", _("Approved automatically")
    PEOPLE = "people", _("Sent to people")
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

    def add(self, proposal: Revision, *, is_visible: bool) -> None:
        self.count += 1
        if is_visible and len(self.examples) < EXAMPLES:
            self.examples.append(proposal)

    @property
    def unlisted(self) -> int:
        return self.count - len(self.examples)


@dataclass
class Report:
    tried: int = 0
    matched: int = 0
    uncertain: int = 0
    tally: Counter[tuple[Verdict, History]] = field(default_factory=Counter)
    # People rejected or corrected these, and the rules would run them unseen.
    let_through: Finding = field(default_factory=Finding)
    # People approved these, and the draft would deny them.
    blocked: Finding = field(default_factory=Finding)

    @property
    def rows(self) -> list[tuple[Verdict, list[int]]]:
        return [(verdict, [self.tally[verdict, past] for past in History]) for verdict in Verdict]


def simulate(draft: Rule, tests: Sequence[Condition], *, editor: User) -> Report:
    """Daily caps are ignored, so it errs towards showing more as let through."""
    draft = copy(draft)
    draft.last_editor = editor
    saved = Rule.objects.filter(is_active=True).prefetch_related("conditions")
    others = [(rule, list(rule.conditions.all())) for rule in saved if rule.pk != draft.pk]
    tools = {name: t for name, t in checks.write_tools().items() if draft.tool in ("", name)}
    proposals = _proposals(list(tools))
    theirs = access.requests(editor).filter(pk__in=[p.request_id for p in proposals])
    visible = set(theirs.values_list("pk", flat=True))

    report = Report(tried=len(proposals))
    for proposal in proposals:
        call = proposal.request.call
        tool, requester = tools[call.tool], call.requester
        values = {"arguments": proposal.arguments, "facts": proposal.facts | proposal.totals}
        own = routing.match(draft, tests, tool, requester, values) if draft.is_active else Match.NO
        matches = [
            (rule, routing.match(rule, its_tests, tool, requester, values))
            for rule, its_tests in others
            if rule.tool in ("", tool.name)
        ]
        route = routing.combine([(draft, own), *matches], requester)
        verdict, past = _verdict(route, call, tool), _history(proposal.request)
        report.matched += own == Match.YES
        report.uncertain += own == Match.UNCERTAIN
        report.tally[verdict, past] += 1
        if verdict == Verdict.AUTOMATIC and past in (History.REJECTED, History.EDITED):
            report.let_through.add(proposal, is_visible=proposal.request_id in visible)
        elif route.denied_by is draft and past == History.APPROVED:
            report.blocked.add(proposal, is_visible=proposal.request_id in visible)
    return report


def _proposals(tools: list[str]) -> list[Revision]:
    """First revisions, newest first: a rule meets a call before any reviewer edits it."""
    requests = ApprovalRequest.objects.filter(call__tool__in=tools).order_by("-created_at")
    ids = requests.values_list("pk", flat=True)
    sample = {*ids[:LATEST], *ids.filter(state=ApprovalRequest.State.REJECTED)[:LATEST_REJECTED]}
    first = Revision.objects.filter(request__in=sample, number=1)
    return list(first.select_related("request__call__requester").order_by("-created_at"))


def _verdict(route: Route, call: ToolCall, tool: Tool) -> Verdict:
    if route.denied_by:
        return Verdict.DENIED
    unedited = copy(call)
    unedited.arguments_json = call.original_arguments_json
    if route.automatic and provenance.is_users_own(unedited, tool):
        return Verdict.AUTOMATIC
    return Verdict.PEOPLE


def _history(request: ApprovalRequest) -> History:
    if request.state == ApprovalRequest.State.REJECTED:
        return History.REJECTED
    if request.call.changes:
        return History.EDITED
    if request.state == ApprovalRequest.State.APPROVED and not request.approved_by_rule:
        return History.APPROVED
    return History.OTHER
