"""Who sees what. Pages, the API and the admin all start from these."""

from typing import Any

from django.db.models import Case, OuterRef, Q, QuerySet, Value, When

from assistant.gate import gate
from assistant.models import Conversation, ToolCall
from assistant.models.calls import State
from project.accounts.models import User
from project.database import ExistsByRow


def conversations(user: User) -> QuerySet[Conversation]:
    if user.reads_everything:
        return Conversation.objects.all()
    visible = Q(owner=user)
    if user.is_supervisor:
        visible |= Q(ExistsByRow(gate().reviewable(user).filter(conversation=OuterRef("pk"))))
        visible |= Q(is_handed_over=True)
    return Conversation.objects.filter(visible)


def calls(user: User) -> QuerySet[ToolCall]:
    if user.reads_everything:
        return ToolCall.objects.all()
    visible = Q(requester=user)
    if user.is_supervisor:
        visible |= Q(ExistsByRow(gate().reviewable(user).filter(pk=OuterRef("pk"))))
    return ToolCall.objects.filter(visible)


def with_state(rows: QuerySet[Conversation]) -> QuerySet[Any]:
    """Add `state`. One query reads it, so work that changes hands never shows as idle."""
    own = ToolCall.objects.filter(conversation=OuterRef("pk"))
    busy = Q(due_at__isnull=False) | Q(ExistsByRow(own.filter(due_at__isnull=False, held=False)))
    waiting = ExistsByRow(own.filter(state__in=[State.AWAITING_APPROVAL, State.APPROVED]))
    return rows.annotate(
        state=Case(
            When(busy, then=Value(Conversation.State.WORKING)),
            When(waiting, then=Value(Conversation.State.WAITING)),
            default=Value(Conversation.State.IDLE),
        )
    )
