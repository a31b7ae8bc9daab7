"""What the model is sent: the transcript's current window, as provider-neutral turns."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from assistant.calls import results
from assistant.models import Conversation, Entry
from assistant.models.calls import OPEN
from assistant.providers.base import Call, ModelTurn, Result, ResultsTurn, Turn, UserTurn
from assistant.tools.tool import ACTION_UPDATE
from project.core.text import json_text
from project.runtime import leases

SENT = [Entry.Kind.USER, Entry.Kind.MODEL, Entry.Kind.RESULTS, Entry.Kind.UPDATE]
# Dropping more than is needed leaves room to grow, so the cached prefix lasts a while.
KEPT_SHARE = 0.6


class Row(NamedTuple):
    position: int
    kind: str
    text: str
    parts: str
    items: str

    @property
    def size(self) -> int:
        return len(self.text.encode()) + len(self.parts.encode())


class History:
    """The window of a conversation whose lease we hold."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        window = conversation.entries.filter(
            position__gte=conversation.window_start, kind__in=SENT
        ).order_by("position")
        self.rows = [Row(*values) for values in window.values_list(*Row._fields)]

    def turns(self) -> list[Turn]:
        first, *rest = self.rows
        turns = [*self._turns_of(first), *_updates(self.conversation.carried)]
        for row in rest:
            turns += self._turns_of(row)
        return turns

    def fit(self, model: str, room: int) -> None:
        """Start a new segment if the model is another one, or the window has outgrown `room`."""
        if self._size() > room:
            self._drop_oldest_turns(int(room * KEPT_SHARE))
        if model != self.conversation.model:
            self.start_segment(model=model)

    def shrink(self) -> bool:
        """Drop more, for a model that counts tokens less kindly than we do."""
        return self._drop_oldest_turns(int(self._size() * KEPT_SHARE))

    def start_segment(self, **fields: object) -> None:
        fields["segment_start"] = self.conversation.length
        leases.update(self.conversation, **fields)
        for name, value in fields.items():
            setattr(self.conversation, name, value)

    def _size(self) -> int:
        return sum(row.size for row in self.rows)

    def _drop_oldest_turns(self, room: int) -> bool:
        start, size = 0, self._size()
        for index, row in enumerate(self.rows):
            if row.kind == Entry.Kind.USER:
                start = index
                if size <= room:
                    break
            size -= row.size
        if start == 0:
            return False
        self.rows = self.rows[start:]
        position = self.rows[0].position
        dropped = self.conversation.calls.filter(step__lt=position, state__in=OPEN)
        carried = [results.update(call) for call in dropped.order_by("step", "index")]
        self.start_segment(window_start=position, carried=json_text(carried))
        return True

    def _turns_of(self, row: Row) -> Iterator[Turn]:
        match row.kind:
            case Entry.Kind.USER:
                yield UserTurn(row.text)
            case Entry.Kind.MODEL:
                calls = [Call(**part) for part in json.loads(row.parts)]
                is_ours = row.position >= self.conversation.segment_start
                yield ModelTurn(row.text, calls, row.items if is_ours else "")
            case Entry.Kind.RESULTS:
                yield ResultsTurn([Result(**part) for part in json.loads(row.parts)])
            case Entry.Kind.UPDATE:
                yield from _updates(row.parts)


def _updates(parts: str) -> Iterator[Turn]:
    # As a tool's result, because a reviewer's words must not pass for the user's or ours.
    for update in json.loads(parts):
        arguments = json_text({"action_id": update["action_id"]})
        yield ModelTurn(calls=[Call(ACTION_UPDATE, arguments, update["id"])])
        yield ResultsTurn([Result(update["content"])])
