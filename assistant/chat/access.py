"""Who sees what. Pages, the API and the admin all start from these."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Case, OuterRef, Q, QuerySet, Value, When

from assistant.attachments import sending
from assistant.calls.gate import gate
from assistant.chat import paging
from assistant.models import Attachment, Conversation, ToolCall
from assistant.models.calls import WAITING
from project.accounts.models import User
from project.core.database import ExistsByRow
from project.core.statements import prepared


def conversations(user: User) -> QuerySet[Conversation]:
    """Those of which they may see any part. To show one, use `read`."""
    if user.reads_everything:
        return Conversation.objects.all()
    visible = Q(owner=user)
    if user.is_supervisor:
        visible |= Q(ExistsByRow(gate().put_to(user).filter(conversation=OuterRef("pk"))))
        if _has_handovers():
            visible |= Q(is_handed_over=True) | Q(handover_ended_at__isnull=False)
    return Conversation.objects.filter(visible)


def read(user: User, **lookup: Any) -> Conversation | None:
    """One conversation with its `state`, as far as this person may see it.

    A supervisor sees up to the end of the last request put to them, or of the last handover.
    """
    # The state is read first, so a page that says "idle" is complete.
    # Owners poll, so theirs is found with no joins and no question of roles.
    for own in _own(user.pk, lookup["pk"]) if "pk" in lookup else ():
        own.owner = user
        return own
    rows = with_state(conversations(user)).select_related("owner", "assistant")
    found: Conversation | None = rows.filter(**lookup).first()
    if not found or found.owner_id == user.pk or user.reads_everything:
        return found
    if found.is_handed_over and _has_handovers():
        return found
    theirs = gate().put_to(user).filter(conversation=found)
    endings = list(theirs.values_list(paging.FIRST_ENDING, flat=True))
    if None in endings:
        return found
    if found.handover_ended_at and _has_handovers():
        endings.append(found.handover_ended_at)
    return paging.as_of(found, max(endings)) if endings else None


def _has_handovers() -> bool:
    """Without tickets nobody could close one, so it would stay open to staff for good."""
    return "tickets" in settings.SAYSO_HELPDESK


def file(user: User, pk: UUID) -> Attachment | None:
    """One that they uploaded, or whose message they may read."""
    if own := sending.listed().filter(pk=pk, owner=user).first():
        return own
    conversation = read(user, entries__files=pk)
    return paging.files(conversation).filter(pk=pk).first() if conversation else None


def calls(user: User) -> QuerySet[ToolCall]:
    if user.reads_everything:
        return ToolCall.objects.all()
    visible = Q(requester=user)
    if user.is_supervisor:
        visible |= Q(ExistsByRow(gate().reviewable(user).filter(pk=OuterRef("pk"))))
    return ToolCall.objects.filter(visible)


@prepared
def _own(owner_id: Any, pk: Any) -> QuerySet[Conversation]:
    return with_state(Conversation.objects.filter(owner=owner_id, pk=pk))


def with_state(rows: QuerySet[Conversation]) -> QuerySet[Any]:
    """Add `state`. One query reads it, so work that changes hands never shows as idle."""
    own = ToolCall.objects.filter(conversation=OuterRef("pk"))
    busy = Q(due_at__isnull=False) | Q(ExistsByRow(own.filter(due_at__isnull=False, held=False)))
    waiting = ExistsByRow(own.filter(state__in=WAITING))
    return rows.annotate(
        state=Case(
            When(busy, then=Value(Conversation.State.WORKING)),
            When(waiting, then=Value(Conversation.State.WAITING)),
            default=Value(Conversation.State.IDLE),
        )
    )
