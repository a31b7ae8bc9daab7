"""Which news each step in a request's life makes, and for which channels."""

from collections.abc import Collection
from functools import partial

from approvals.models import ApprovalRequest
from approvals.notifications import audience
from approvals.notifications.topics import Topic
from assistant.models import ToolCall
from assistant.models.calls import State
from project.accounts.models import User
from project.notifications import enqueue
from project.notifications.channels import ALL, EMAIL, WEBHOOK
from project.runtime.outbox import Kind


def ask_approvers(request: ApprovalRequest, topic: Topic) -> None:
    _add(request, topic)
    if enqueue.is_anyone_told() and audience.has_too_few(request):
        _add(request, Topic.TOO_FEW)


def tell_requester(request: ApprovalRequest, topic: Topic, *, by_mail: bool = True) -> None:
    _add(request, topic, [WEBHOOK, EMAIL] if by_mail else [WEBHOOK])


def tell_of_ending(call: ToolCall, actor: User | None) -> None:
    if not (enqueue.is_anyone_told() and hasattr(call, "request")):
        return
    if call.corrected_at:
        _add(call.request, Topic.CORRECTED)
    if call.state == State.UNKNOWN:
        _add(call.request, Topic.UNKNOWN)
    else:
        tell_requester(call.request, Topic.ENDED, by_mail=actor != call.requester)


def tell_of_amendment(call: ToolCall) -> None:
    """Not the webhook, whose receivers count on a call's ending once."""
    if enqueue.is_anyone_told() and hasattr(call, "request"):
        _add(call.request, Topic.ENDED, [EMAIL])


def _add(request: ApprovalRequest, topic: Topic, channels: Collection[Kind] = ALL) -> None:
    details = {"request": str(request.pk), "topic": topic, "call_state": request.call.state}
    enqueue.news(details, partial(audience.recipients, request, topic), channels)
