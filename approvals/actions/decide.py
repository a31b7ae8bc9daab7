"""Approving, rejecting, and editing then approving."""

from django.utils.translation import gettext as _

from approvals import access
from approvals.actions import edit
from approvals.actions.reviewer_check import as_reviewer, cleaned
from approvals.models import ApprovalRequest, Revision, Vote
from approvals.requests import lifecycle, rereading
from assistant.calls import states
from assistant.tools.tool import Json
from project.accounts.models import User
from project.core import statements
from project.core.changes import change
from project.core.errors import ConflictError, ForbiddenError, StaleSignInError
from project.core.text import canonical


def decide(
    request: ApprovalRequest,
    decision: Vote.Decision,
    *,
    actor: User,
    digest: str,
    reason: str = "",
    arguments: Json | None = None,
    is_fresh: bool = False,
) -> ApprovalRequest:
    """Vote on the revision that `digest` names, after editing it if `arguments` differ.

    The request need not be scoped to the actor: that is checked here, so that every refusal
    is recorded. Returns it as it then stands, still pending if more approvals are needed.
    `is_fresh` says that the actor has just proved who they are, as only a browser can.
    """
    with as_reviewer(request, actor, decision):
        too_long = _("A reason may have %(most)s characters.")
        reason = cleaned(reason, "reason", too_long, is_optional=True)
        edited = None
        if arguments is not None and decision == Vote.Decision.APPROVE:
            edited = edit.check(request, arguments)
        is_edit = edited and canonical(edited.arguments) != request.call.arguments_json
        if decision == Vote.Decision.APPROVE and not is_edit:
            rereading.before_deciding(request)

        with change():
            request = lifecycle.lock(request)
            lifecycle.bring_up_to_date(request)
            if request.is_pending:
                check_may_vote(request, actor, digest)
                # Before the edit too, which could take the request out from under its rule.
                _check_sign_in(request, decision, is_fresh)
                # An edit may bring facts that the editor has not seen, or need other approvers.
                if not edited or edit.apply(request, edited, actor=actor):
                    _vote(request, decision, actor, reason, is_fresh)
                if request.is_pending:
                    lifecycle.announce(request)
                return request
        # Outside the transaction, so that an expiry found just now is kept.
        raise ConflictError(why_closed(request))


def check_may_vote(request: ApprovalRequest, actor: User, digest: str) -> None:
    if not access.may_decide(actor, request):
        raise ForbiddenError(_("This request is for another group to decide."))
    if digest != request.current.digest:
        if request.current.cause == Revision.Cause.CHANGED:
            raise ConflictError(_("Its facts have changed since you saw it. Read it again."))
        raise ConflictError(_("The request has changed since you saw it. Read it again."))
    if access.has_voted(actor, request):
        raise ConflictError(_("You have already approved this. It needs someone else now."))


def _check_sign_in(request: ApprovalRequest, decision: Vote.Decision, is_fresh: bool) -> None:
    if decision == Vote.Decision.APPROVE and not is_fresh and request.needs_fresh_sign_in():
        raise StaleSignInError(
            _("A rule asks for a fresh sign-in: confirm who you are in a browser, then approve.")
        )


def _vote(
    request: ApprovalRequest, decision: Vote.Decision, actor: User, reason: str, is_fresh: bool
) -> None:
    _check_sign_in(request, decision, is_fresh)
    if decision == Vote.Decision.APPROVE and actor.pk in request.barred_ids:
        raise ForbiddenError(_("You edited this, so someone else must approve it."))
    if decision == Vote.Decision.APPROVE and request.problem:
        raise ConflictError(request.why_unfit)
    shown = request.current
    vote = {
        "decision": decision,
        "digest": shown.digest,
        "reason": reason,
        "had_fresh_sign_in": is_fresh,
    }
    statements.insert(Vote(revision=shown, voter=actor, **vote))
    states.record_call(request.call, "request.voted", actor=actor, revision=shown.number, **vote)
    if decision == Vote.Decision.REJECT:
        lifecycle.reject(request, reason, actor=actor)
    else:
        lifecycle.count_votes(request, actor=actor)


def why_closed(request: ApprovalRequest) -> str:
    last_vote = request.current.votes.order_by("pk").last()
    by = request.call.requester if request.confirmed_at else request.approved_by_rule
    names = {"name": (last_vote and last_vote.voter) or by or _("Someone")}
    messages = {
        ApprovalRequest.State.APPROVED: _("%(name)s has already approved this request."),
        ApprovalRequest.State.REJECTED: _("%(name)s has already rejected this request."),
        ApprovalRequest.State.EXPIRED: _("This request has expired."),
        ApprovalRequest.State.CANCELLED: _("This request was cancelled."),
        ApprovalRequest.State.DENIED: _("A rule now denies this request."),
    }
    return messages[ApprovalRequest.State(request.state)] % names
