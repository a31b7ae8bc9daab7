"""Writing notifications, in the transaction that causes them. Nothing is sent from here."""

from collections.abc import Collection
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals.models import ApprovalRequest, Notification
from approvals.notifications import audience
from assistant.models import ToolCall
from assistant.models.calls import State
from project.accounts.models import User

Channel = Notification.Channel
Kind = Notification.Kind


def channels() -> list[Channel]:
    """Those that are set up. Every notification carries a link, so each needs the public URL."""
    destinations = {
        Channel.EMAIL: settings.SAYSO_SENDS_MAIL,
        Channel.SLACK: settings.SAYSO_SLACK_URL,
        Channel.WEBHOOK: settings.SAYSO_WEBHOOK_URL,
    }
    return [c for c, is_set in destinations.items() if is_set and settings.SAYSO_PUBLIC_URL]


def ask_approvers(request: ApprovalRequest, kind: Kind) -> None:
    add(request, kind)
    if channels() and audience.has_too_few(request):
        add(request, Kind.TOO_FEW)


def tell_requester(request: ApprovalRequest, kind: Kind, *, by_mail: bool = True) -> None:
    add(request, kind, [Channel.WEBHOOK, Channel.EMAIL] if by_mail else [Channel.WEBHOOK])


def tell_of_ending(call: ToolCall, actor: User | None) -> None:
    if not (channels() and hasattr(call, "request")):
        return
    request = call.request
    if call.corrected_at:
        add(request, Kind.CORRECTED)
    if call.state == State.UNKNOWN:
        add(request, Kind.UNKNOWN)
    else:
        tell_requester(request, Kind.ENDED, by_mail=actor != call.requester)


def add(request: ApprovalRequest, kind: Kind, among: Collection[Channel] = tuple(Channel)) -> None:
    now = timezone.now()
    news = {"request": request, "kind": kind, "call_state": request.call.state}
    rows = []
    for channel in set(among) & set(channels()):
        if channel == Channel.EMAIL:
            # The wait gathers a burst, and gives those who are looking time to see it themselves.
            due_at = now + timedelta(seconds=settings.SAYSO_MAIL_DELAY_SECONDS)
            rows += [
                Notification(channel=channel, recipient=person, due_at=due_at, **news)
                for person in audience.recipients(request, kind)
            ]
        else:
            rows.append(Notification(channel=channel, due_at=now, **news))
    Notification.objects.bulk_create(rows)
