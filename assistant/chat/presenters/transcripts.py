"""A conversation from some position to its end, in the order in which people read it."""

from collections import defaultdict
from dataclasses import dataclass

from assistant.chat import paging
from assistant.chat.presenters.cards import Card, cards
from assistant.loop import turns
from assistant.loop.turns import Phase
from assistant.models import Conversation, Entry, ToolCall
from assistant.models.calls import State
from assistant.tools.tool import Kind
from project.accounts.models import User

PAGE = 60


@dataclass(frozen=True)
class Transcript:
    conversation: Conversation
    read_only: bool
    start: int
    # Whether it leaves out the first rows, which the reader's page has and which cannot change.
    is_partial: bool
    # Each entry with the cards of the calls that it made.
    rows: list[tuple[Entry, list[Card]]]
    # Messages that wait for the answer before them.
    queued: list[Entry]
    calls: list[ToolCall]
    is_answering: bool
    draft_position: int
    can_stop: bool
    # The notice under which Retry is offered.
    failure: Entry | None

    @property
    def earlier(self) -> int:
        return max(0, self.start - PAGE)

    @property
    def writes(self) -> list[ToolCall]:
        return [call for call in self.calls if call.kind == Kind.WRITE]

    @property
    def next_since(self) -> int:
        """Where the next refresh begins: at the last message, or a call that had not ended then."""
        asked = [e for e, _cards in self.rows if e.kind == Entry.Kind.USER and e.position]
        if not asked or self.conversation.cut_at:
            return 0
        last = asked[-1]
        steps = [
            call.step or 0
            for call in self.calls
            if not call.ended_at or call.ended_at >= last.created_at or call.state == State.UNKNOWN
        ]
        return min([last.position or 0, *steps])


def latest_start(conversation: Conversation) -> int:
    return max(0, conversation.length - PAGE)


def build(
    conversation: Conversation, *, start: int, viewer: User, read_only: bool, since: int = 0
) -> Transcript:
    start = first = min(start, latest_start(conversation))
    if start < since < conversation.length and not conversation.cut_at:
        # A late result is the one thing that changes a call that had ended for good.
        late = conversation.calls.filter(step__range=(start, since), corrected_at__isnull=False)
        first = min([since, *filter(None, late.values_list("step", flat=True))])
    page = paging.page(conversation, size=conversation.length - first)
    placed = [entry for entry in page.entries if entry.position is not None]
    queued = [entry for entry in page.entries if entry.position is None]
    by_step = defaultdict(list)
    for card in cards(page.calls, viewer):
        by_step[card.call.step].append(card)

    phase = turns.phase(conversation, page.calls)
    last = next((entry for entry in reversed(placed) if not entry.is_aside), None)
    # The entries were read after the conversation, so its draft may be among them by now.
    is_overtaken = last is not None and last.kind != Entry.Kind.USER and _is_new(last, conversation)
    # A message ends a pause, so with one waiting and a worker due, it is as good as taken.
    takes_next = bool(queued and conversation.due_at) and phase in (Phase.STARTING, Phase.PAUSED)
    if takes_next:
        placed.append(queued.pop(0))
    is_answering = not is_overtaken and (takes_next or phase in (Phase.STARTING, Phase.ANSWERING))
    has_failed = last and last.offers_retry and not _is_new(last, conversation)

    return Transcript(
        conversation=conversation,
        read_only=read_only,
        start=start,
        is_partial=first > start,
        rows=[(entry, by_step[entry.position]) for entry in placed],
        queued=queued,
        calls=page.calls,
        is_answering=is_answering,
        draft_position=conversation.length + takes_next,
        can_stop=is_answering or phase == Phase.LOOKING_UP,
        failure=last if has_failed and phase == Phase.IDLE and not read_only else None,
    )


def _is_new(entry: Entry, conversation: Conversation) -> bool:
    return entry.position is not None and entry.position >= conversation.length
