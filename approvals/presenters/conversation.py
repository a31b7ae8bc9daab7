"""The stretch of conversation shown beside a request."""

from dataclasses import dataclass
from uuid import UUID

from assistant import reading
from assistant.models import Conversation, Entry, ToolCall

SIZE = 60


@dataclass(frozen=True)
class Excerpt:
    conversation: Conversation
    page: reading.Page
    # Positions around which the pages on either side lie.
    earlier: int | None
    later: int | None

    @property
    def anchors(self) -> set[str]:
        """The places that a link can reach without loading another page."""
        entries = {f"entry-{entry.pk}" for entry in self.page.entries}
        return entries | {f"call-{call.pk}" for call in self.page.calls}


def excerpt(conversation: Conversation, *, around: str = "") -> Excerpt:
    """The latest page, or the one around a position, `entry-PK` or `call-UUID`."""
    position, half = _position(conversation, around), SIZE // 2
    end = conversation.length if position is None else max(position + half, SIZE)
    before = end if end < conversation.length else None
    page = reading.page(conversation, size=SIZE, before=before)
    earlier = max(0, page.before - half) if page.before else None
    return Excerpt(conversation, page, earlier, later=before + half if before else None)


def last_message(call: ToolCall) -> str:
    """Changes whenever the requester writes again."""
    typed = Entry.objects.filter(conversation=call.conversation_id, kind=Entry.Kind.USER)
    return str(typed.order_by("pk").values_list("pk", flat=True).last() or "")


def _position(conversation: Conversation, anchor: str) -> int | None:
    kind, _, key = anchor.partition("-")
    try:
        if kind == "entry":
            return conversation.entries.get(pk=int(key)).position
        if kind == "call":
            return conversation.calls.get(pk=UUID(key)).step
        return max(0, int(anchor))
    except (ValueError, Entry.DoesNotExist, ToolCall.DoesNotExist):
        return None
