"""A reviewer's edit, which is held to everything that the model's own call was."""

import json
from dataclasses import dataclass

from django.utils.translation import gettext as _

from approvals import access
from approvals.models import ApprovalRequest, Revision
from approvals.requests import lifecycle, revisions
from approvals.rules.routing import Route
from assistant.calls import proposals
from assistant.calls.proposals import Proposal
from assistant.tools.tool import ArgumentsError, Json, Tool, ToolError
from project.accounts.models import User
from project.core.errors import InvalidError
from project.core.text import canonical
from project.web.localisation import wording


class RefusedEditError(InvalidError):
    def __init__(self, message: str, refusal: ArgumentsError) -> None:
        super().__init__(message, fields=refusal.problems)
        self.details = refusal.details


@dataclass(frozen=True)
class Edit:
    tool: Tool
    arguments: Json
    facts: Json

    def brings_nothing_unseen(self, seen: Revision) -> bool:
        """Whether all but the arguments is as the editor saw it."""
        has_same_facts = canonical(self.tool.digested(self.facts)) == canonical(seen.facts)
        return has_same_facts and seen.was_made_for(self.tool)


def check(request: ApprovalRequest, arguments: Json) -> Edit:
    """Validate and authorise as the requester. This changes nothing, so a preview can use it."""
    call = request.call
    proposal = Proposal(call.tool, json.dumps(arguments), id=call.pk)
    proposals.check(proposal, call.requester, call.conversation_id)
    if proposal.refusal or proposal.tool is None or proposal.arguments is None:
        refusal = proposal.refusal
        message = wording("error", refusal.code, refusal.message) if refusal else ""
        if isinstance(refusal, ArgumentsError):
            raise RefusedEditError(message, refusal)
        raise InvalidError(message)
    return Edit(proposal.tool, proposal.arguments, proposal.facts)


def apply(request: ApprovalRequest, edit: Edit, *, actor: User) -> bool:
    """Revise a locked, pending request. Says whether the editor may approve it at once."""
    call, seen = request.call, request.current
    if canonical(edit.arguments) == call.arguments_json:
        return True
    try:
        proposals.change_arguments(call, edit.tool, edit.arguments, is_edit=True)
    except ToolError:
        message = _("The requester already has an open request for exactly that.")
        raise InvalidError(message) from None
    request.last_editor = actor
    revisions.note_reading(request, edit.tool, edit.facts)
    route = lifecycle.revise(request, edit.tool, edit.facts, Revision.Cause.EDITED, author=actor)
    check_not_denied(route)
    lifecycle.tighten(request, edit.tool, route)
    may_approve = not request.edit_needs_another and access.may_decide(actor, request)
    return may_approve and edit.brings_nothing_unseen(seen)


def check_not_denied(route: Route) -> None:
    if route.denied_by:
        raise InvalidError(_("The rule “%(rule)s” denies that.") % {"rule": route.denied_by})
