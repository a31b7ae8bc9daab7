from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django import template
from django.db.models import OuterRef, QuerySet, prefetch_related_objects
from django.utils import timezone
from django.utils.timesince import timesince, timeuntil
from django.utils.translation import gettext as _

from approvals import access, staffing
from approvals.models import ApprovalRequest, Question, WritePause
from approvals.queue import lists
from approvals.queue.presenters import action
from approvals.queue.presenters.progress import Progress, progress_of
from assistant.models import Conversation, ToolCall
from project.accounts.models import User
from project.core.database import ExistsByRow
from project.core.statements import prepared
from project.web.display import label

register = template.Library()

register.filter("in_full", lambda value: action.in_full(value))
register.filter("translated", _)
register.filter("hears_of_pauses", access.hears_of_pauses)
register.simple_tag(lists.waiting_count, name="waiting_count")


@register.simple_tag
def write_pause() -> WritePause | None:
    return WritePause.objects.select_related("paused_by").first()


@register.simple_tag
def stuck_count() -> int:
    return len(staffing.stuck())


@register.simple_tag
def card_progress(call: ToolCall, neighbours: Sequence[ToolCall]) -> Progress | None:
    """The request behind a call's card. The first card fetches for its neighbours too."""
    prefetch_related_objects(calls := [call, *neighbours], "requester", "request__questions")
    if not hasattr(call, "request"):
        return None
    # A card shows a tally only while its request waits.
    pending = [c.request for c in calls if hasattr(c, "request") and c.request.is_pending]
    prefetch_related_objects(pending, "requirements", "revision__votes__voter")
    return Progress(call.request, call.requester, staffing.Staff(), tool=None)


@register.simple_tag
def open_questions(conversation: Conversation) -> list[Question]:
    # In an idle one, no request waits.
    is_idle = getattr(conversation, "state", "") == Conversation.State.IDLE
    return [] if is_idle else _unanswered(conversation.pk)


@prepared
def _unanswered(conversation_id: Any) -> QuerySet[Question]:
    # With a join, SQLite would start from everybody's pending requests.
    pending = ApprovalRequest.objects.filter(
        pk=OuterRef("request"), state=ApprovalRequest.State.PENDING
    )
    return Question.objects.filter(
        ExistsByRow(pending), request__call__conversation=conversation_id, answered_at=None
    )


@register.simple_tag
def came_back(user: User) -> list[Progress]:
    return progress_of(lists.came_back(user), user)


@register.filter
def field_label(path: str) -> str:
    return label(path.rpartition(".")[2])


@register.filter
def ago(moment: datetime) -> str:
    if (timezone.now() - moment).total_seconds() < 60:
        return _("just now")
    return _("%(span)s ago") % {"span": timesince(moment, depth=1)}


@register.filter
def from_now(moment: datetime) -> str:
    if (moment - timezone.now()).total_seconds() < 60:
        return _("in under a minute")
    return _("in %(span)s") % {"span": timeuntil(moment, depth=1)}
