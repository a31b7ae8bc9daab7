"""Requests that a rule leaves to the person who asked."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import ApprovalRequest, Rule
from approvals.requests import lifecycle, refusals, rereading
from assistant.calls import states
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools.tool import Json
from project.core.errors import ConflictError, ForbiddenError
from project.web.localisation import site_midnight, site_today


def counted_today() -> Q:
    """Those that still wait count too, so that requests cannot be saved up to pass the cap."""
    waiting = Q(state=ApprovalRequest.State.PENDING) & ~Q(requester_rule="")
    return waiting | Q(confirmed_at__gte=site_midnight(site_today()))


def ask(request: ApprovalRequest, rule: Rule) -> None:
    request.requester_rule = rule.name
    states.move(request.call, State.AWAITING_APPROVAL, **evidence(request))
    lifecycle.schedule(request)


def confirm(call: ToolCall, digest: str) -> None:
    """For the requester, whom the caller has identified."""
    with refusals.recorded(call, call.requester, "confirm"):
        _confirm(call, digest)


def evidence(request: ApprovalRequest) -> Json:
    return request.current.reference | {"requester_rule": request.requester_rule}


def _confirm(call: ToolCall, digest: str) -> None:
    if not hasattr(call, "request"):
        raise ConflictError(_("There is nothing to confirm."))
    if call.request.awaits_requester:
        rereading.before_deciding(call.request)
    with transaction.atomic(durable=True):
        request = lifecycle.lock(call.request)
        lifecycle.bring_up_to_date(request)
        if request.awaits_requester and digest == request.current.digest:
            request.confirmed_digest, request.confirmed_at = digest, timezone.now()
            states.record_call(
                request.call, "request.confirmed", actor=call.requester, **evidence(request)
            )
            states.move(request.call, State.APPROVED, actor=call.requester, **evidence(request))
            return
    # Outside the transaction, so that what today's rules made of it is kept.
    if request.awaits_requester:
        raise ConflictError(_("The request has changed since you saw it. Read it again."))
    if request.is_pending:
        raise ForbiddenError(_("A supervisor must decide this."))
    raise ConflictError(_("This request is no longer waiting for a decision."))
