"""Writing notifications, in the transaction that causes them. Nothing is sent from here."""

from collections.abc import Collection
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals.models import ApprovalRequest
from approvals.notifications import audience
from approvals.notifications.channels import ALL, EMAIL, WEBHOOK
from approvals.notifications.topics import Topic
from assistant.models import ToolCall
from assistant.models.calls import State
from project.accounts.models import User
from project.runtime.models import Message
from project.runtime.outbox import Kind


def ask_approvers(request: ApprovalRequest, topic: Topic) -> None:
    _add(request, topic)
    if _is_anyone_told() and audience.has_too_few(request):
        _add(request, Topic.TOO_FEW)


def tell_requester(request: ApprovalRequest, topic: Topic, *, by_mail: bool = True) -> None:
    _add(request, topic, [WEBHOOK, EMAIL] if by_mail else [WEBHOOK])


def tell_of_ending(call: ToolCall, actor: User | None) -> None:
    if not (_is_anyone_told() and hasattr(call, "request")):
        return
    if call.corrected_at:
        _add(call.request, Topic.CORRECTED)
    if call.state == State.UNKNOWN:
        _add(call.request, Topic.UNKNOWN)
    else:
        tell_requester(call.request, Topic.ENDED, by_mail=actor != call.requester)


def _is_anyone_told() -> bool:
    return any(channel.is_set_up() for channel in ALL)


def _add(request: ApprovalRequest, topic: Topic, channels: Collection[Kind] = ALL) -> None:
    details = {"request": str(request.pk), "topic": topic, "call_state": request.call.state}
    # The wait gathers a burst, and gives those who are looking time to see it themselves.
    later = timezone.now() + timedelta(seconds=settings.SAYSO_MAIL_DELAY_SECONDS)
    messages = []
    for channel in channels:
        if channel is EMAIL and channel.is_set_up():
            messages += [
                Message(kind=channel.name, details=details, recipient=person, due_at=later)
                for person in audience.recipients(request, topic)
            ]
        elif channel.is_set_up():
            messages.append(Message(kind=channel.name, details=details))
    Message.objects.bulk_create(messages)
