"""The stretch of conversation shown beside a request."""

from collections.abc import Collection

from django.db.models import Min, Q

from approvals.requests.provenance.origin import Origin
from assistant.chat.presenters import transcripts
from assistant.models import Conversation, Entry, ToolCall
from project.accounts.models import User

# Enough entries before a call to show what led to it.
LEAD_UP = 10


def excerpt(
    conversation: Conversation, call: ToolCall, origins: Collection[Origin], viewer: User
) -> transcripts.Transcript:
    """It reaches back to the call, and to every place that one of its values came from."""
    entries = conversation.entries.filter(pk__in={o.entry_id for o in origins if o.entry_id})
    calls = conversation.calls.filter(pk__in={o.call_id for o in origins if o.call_id})
    places = [
        max(0, (call.step or 0) - LEAD_UP),
        entries.aggregate(first=Min("position"))["first"],
        calls.aggregate(first=Min("step"))["first"],
    ]
    start = min(place for place in places if place is not None)
    return transcripts.build(conversation, start=start, viewer=viewer, read_only=True)


def last_message(call: ToolCall) -> str:
    """Changes whenever the requester writes again, or sends staff a file."""
    news = Q(kind=Entry.Kind.USER) | Q(kind=Entry.Kind.TO_STAFF, has_files=True)
    typed = Entry.objects.filter(news, conversation=call.conversation_id)
    return str(typed.order_by("pk").values_list("pk", flat=True).last() or "")
