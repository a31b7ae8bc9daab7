"""The stop switch. `actor` is None on the command line."""

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.models import ApprovalRequest, WritePause
from approvals.requests import lifecycle
from assistant.calls import wake
from assistant.models import ToolCall
from assistant.models.calls import State
from project.accounts.models import User
from project.audit.record import record
from project.core.database import take_turns
from project.core.errors import ForbiddenError


def may_switch(user: User) -> bool:
    return user.may("approvals.change_writepause")


def pause(*, actor: User | None) -> bool:
    """Once this returns, no write begins. Says whether writes were running."""
    _check(actor)
    with transaction.atomic(durable=True):
        changed = WritePause.objects.get_or_create(pk=1, defaults={"paused_by": actor})[1]
        if changed:
            _announce("writes.paused", actor)
    # Wait out any worker that read the switch just before: it holds its call's lock.
    starting = ToolCall.objects.filter(state=State.APPROVED, lease__isnull=False)
    for pk in starting.values_list("pk", flat=True):
        with transaction.atomic(durable=True):
            starting.select_for_update(no_key=True).filter(pk=pk).first()
    return changed


def resume(*, actor: User | None) -> bool:
    """Says whether writes were paused."""
    _check(actor)
    with transaction.atomic(durable=True):
        take_turns()
        approved = ApprovalRequest.objects.filter(call__state=State.APPROVED)
        for request in map(lifecycle.lock, approved.select_related("call__requester")):
            lifecycle.make_up_for_the_pause(request)
            request.save(update_fields=["expires_at", "extension"])
        changed = bool(WritePause.objects.all().delete()[0])
        if changed:
            _announce("writes.resumed", actor)
    for call in ToolCall.objects.filter(state=State.APPROVED, held=True).order_by("created_at"):
        wake.call(call)
    return changed


def _check(actor: User | None) -> None:
    if actor and not may_switch(actor):
        raise ForbiddenError(_("You may not pause or resume writes."))


def _announce(kind: str, actor: User | None) -> None:
    record(kind, actor=actor)
    wake.queue()
