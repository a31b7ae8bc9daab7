"""A conversation from some position to its end, in the order in which people read it."""

from collections import defaultdict
from dataclasses import dataclass

from django.utils.functional import cached_property

from assistant.chat import paging
from assistant.chat.presenters.cards import Card, cards
from assistant.loop import turns
from assistant.loop.turns import Phase
from assistant.models import Conversation, Entry, ToolCall
from assistant.models.calls import State
from assistant.tools.tool import Kind
from project.accounts.models import User

PAGE = 60
REPLIES = [Entry.Kind.MODEL, Entry.Kind.STAFF, Entry.Kind.OUTCOME]


@dataclass(frozen=True)
class Transcript:
    conversation: Conversation
    read_only: bool
    start: int
    # Whether it leaves out the first rows, which the reader's page has and which cannot change.
    is_partial: bool
    # Each entry with the cards of the calls that it made, or of the one that it is about.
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

    @cached_property
    def cited(self) -> dict[int, list[ToolCall]]:
        """By the id of each answer that closes a stretch of steps, the reads that led to it."""
        found = {}
        reads: list[ToolCall] = []
        for entry, cards_of_entry in self.rows:
            if entry.kind == Entry.Kind.USER:
                reads = []
            elif entry.kind == Entry.Kind.MODEL and cards_of_entry:
                reads += [card.call for card in cards_of_entry if not card.is_write]
            elif entry.kind == Entry.Kind.MODEL:
                found[entry.pk], reads = reads, []
        return found

    @property
    def has_answered(self) -> bool:
        """Whether nothing is under way, and the user waits for no reply."""
        if not self.rows or getattr(self.conversation, "state", "") != Conversation.State.IDLE:
            return False
        last, closed_at = self.rows[-1][0], self.conversation.handover_ended_at
        return last.kind in REPLIES or bool(closed_at and closed_at > last.created_at)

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
        first = since
    page = paging.page(conversation, size=conversation.length - first)
    earlier = _mentioned(conversation, page)
    # Whatever changes a call that had ended is mentioned, and its card is then fetched again.
    if (oldest := max(start, min([first, *(call.step or 0 for call in earlier)]))) < first:
        page = paging.page(conversation, size=conversation.length - (first := oldest))
        earlier = _mentioned(conversation, page)
    placed = [entry for entry in page.entries if entry.position is not None]
    queued = [entry for entry in page.entries if entry.position is None]
    by_step, by_id = defaultdict(list), defaultdict(list)
    for card in cards([*page.calls, *earlier], viewer):
        by_step[card.call.step].append(card)
        by_id[card.call.pk].append(card)
    latest = {entry.about: entry for entry in placed if entry.kind == Entry.Kind.OUTCOME}
    placed = [e for e in placed if e.kind != Entry.Kind.OUTCOME or e is latest[e.about]]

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
        rows=[(e, by_id[e.about] if e.about else by_step[e.position]) for e in placed],
        queued=queued,
        calls=page.calls,
        is_answering=is_answering,
        draft_position=conversation.length + takes_next,
        can_stop=is_answering or phase == Phase.LOOKING_UP,
        failure=last if has_failed and phase == Phase.IDLE and not read_only else None,
    )


def _mentioned(conversation: Conversation, page: paging.Page) -> list[ToolCall]:
    """The calls that the page's entries are about, where their cards are not on it."""
    ids = {e.about for e in page.entries if e.about} - {call.pk for call in page.calls}
    return list(paging.calls_by_id(conversation, ids)) if ids else []


def _is_new(entry: Entry, conversation: Conversation) -> bool:
    return entry.position is not None and entry.position >= conversation.length
