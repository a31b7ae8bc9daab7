from datetime import datetime

from django import template
from django.db.models import Q
from django.utils import timezone
from django.utils.timesince import timesince, timeuntil
from django.utils.translation import gettext as _

from approvals import access, listing
from approvals.models import ApprovalRequest, WritePause
from approvals.presenters import visible
from approvals.presenters.progress import Progress, progress_of
from assistant.models import ToolCall
from assistant.tools.tool import Kind

register = template.Library()

register.filter("in_full", visible.in_full)
register.filter("hears_of_pauses", access.hears_of_pauses)
register.simple_tag(listing.waiting_count, name="waiting_count")


@register.simple_tag
def write_pause() -> WritePause | None:
    return WritePause.objects.select_related("paused_by").first()


@register.simple_tag
def card_progress(call: ToolCall) -> Progress | None:
    """For a call's card: its request, while that is pending or if questions were asked."""
    if call.kind != Kind.WRITE:
        return None
    telling = Q(state=ApprovalRequest.State.PENDING) | Q(questions__isnull=False)
    rows = ApprovalRequest.objects.filter(telling, call=call)[:1]
    return next(iter(progress_of(rows, call.requester)), None)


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
