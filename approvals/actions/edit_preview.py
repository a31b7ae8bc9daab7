"""What an edit would come to, worked out before the reviewer confirms it."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from approvals import access
from approvals.actions import edit
from approvals.actions.decide import check_may_vote, why_closed
from approvals.actions.reviewer_check import as_reviewer
from approvals.models import ApprovalRequest, Requirement
from approvals.requests import quorums, revisions
from approvals.rules import routing
from assistant.tools.tool import Json
from project.accounts.models import User
from project.core.errors import ConflictError, InvalidError
from project.core.text import canonical


@dataclass(frozen=True)
class Preview:
    edit: edit.Edit
    requirements: list[Requirement]
    has_new_facts: bool
    needs_another: bool
    # Whether confirming is also the editor's approval, and whether that is then enough.
    counts_as_approval: bool
    is_enough: bool


def check_may_edit(request: ApprovalRequest, *, actor: User, digest: str) -> None:
    with as_reviewer(request, actor, "edit"):
        if not request.is_pending:
            raise ConflictError(why_closed(request))
        check_may_vote(request, actor, digest)


def preview(request: ApprovalRequest, arguments: Json, *, actor: User) -> Preview:
    """For an actor who has passed `check_may_edit`. `decide` checks all of it again."""
    call, edited = request.call, edit.check(request, arguments)
    if canonical(edited.arguments) == canonical(request.current.arguments):
        raise InvalidError(_("Nothing has changed. To approve it as it is, go back."))
    totals = revisions.totals(call, edited.tool, edited.arguments, edited.facts)
    route = routing.route(
        edited.tool, call.requester, edited.arguments, edited.facts | totals, call.created_at
    )
    edit.check_not_denied(route)

    requirements = quorums.afresh(request, route)
    accepted = [access.voters(requirement).contains(actor) for requirement in requirements]
    has_seen_the_rest = edited.brings_nothing_unseen(request.current)
    is_barred = request.edit_needs_another or quorums.bars_the_editor(route)
    counts = has_seen_the_rest and any(accepted) and not is_barred
    is_enough = counts and all(accepted) and all(r.quorum == 1 for r in requirements)
    return Preview(edited, requirements, not has_seen_the_rest, is_barred, counts, is_enough)
