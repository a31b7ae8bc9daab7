"""What the model is sent: the transcript's current window, as provider-neutral turns."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from django.db.models import QuerySet
from pydantic_core import from_json

from assistant.calls import results
from assistant.loop import dates, files
from assistant.models import Conversation, Entry
from assistant.models.calls import OPEN
from assistant.providers.base import (
    BYTES_PER_TOKEN,
    Call,
    ModelTurn,
    Result,
    ResultsTurn,
    Turn,
    UserTurn,
)
from assistant.tools.tool import ACTION_UPDATE
from project.core.statements import prepared
from project.core.text import json_text
from project.runtime import leases

USER, MODEL, RESULTS = Entry.Kind.USER, Entry.Kind.MODEL, Entry.Kind.RESULTS
SENT = [USER, MODEL, RESULTS, Entry.Kind.UPDATE]
# Dropping more than is needed leaves room to grow, so the cached prefix lasts a while.
KEPT_SHARE = 0.6


class Row(NamedTuple):
    position: int
    kind: str
    text: str
    parts: str
    items: str
    has_files: bool

    @property
    def is_only_words(self) -> bool:
        return self.kind == MODEL and self.parts == "[]"

    @property
    def size(self) -> int:
        return len(self.text.encode()) + len(self.parts.encode())


@prepared
def _window(conversation_id: Any, start: Any, end: Any) -> QuerySet[Entry, Any]:
    sent = Entry.objects.filter(conversation=conversation_id, kind__in=SENT)
    window = sent.filter(position__gte=start, position__lt=end)
    return window.order_by("position").values_list(*Row._fields)


class History:
    """The window of a conversation whose lease we hold."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        # Only what was claimed: a worker that stalled past its lease would read half a later step.
        window = _window(conversation.pk, conversation.window_start, conversation.length)
        rows = list(map(Row._make, window))
        # Words that were stopped and then asked for again would read as the answer's beginning.
        self.rows = [
            row
            for row, following in zip_longest(rows, rows[1:])
            if row.items or not row.is_only_words or (following and following.kind != MODEL)
        ]
        with_files = [row.position for row in rows if row.has_files]
        self.files = files.by_position(conversation, with_files) if with_files else {}

    def turns(self, marks: dict[int, str]) -> list[Turn]:
        turns: list[Turn] = []
        segment_start = self.conversation.segment_start
        for position, kind, text, parts, items, _has_files in self.rows:
            if kind == USER:
                said = marks.get(position, "") + dates.unmarked(text)
                turns.append(UserTurn(said, self.files.get(position, ())))
            elif kind == MODEL:
                calls = [Call(**part) for part in from_json(parts)]
                turns.append(ModelTurn(text, calls, items if position >= segment_start else ""))
            elif kind == RESULTS:
                turns.append(ResultsTurn([Result(**part) for part in from_json(parts)]))
            else:
                turns += _updates(parts)
        # A window that has dropped anything starts with a message.
        turns[1:1] = _updates(self.conversation.carried)
        return turns

    def fit(self, model: str, room: int) -> None:
        """Start a new segment if the model is another one, or the window has outgrown `room`."""
        # The provider keeps files to half of the window.
        held = sum(file.tokens for sent in self.files.values() for file in sent)
        room -= min(held * BYTES_PER_TOKEN, room // 2)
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
        return len("".join([row.text + row.parts for row in self.rows]).encode())

    def _drop_oldest_turns(self, room: int) -> bool:
        start, size = 0, self._size()
        for index, row in enumerate(self.rows):
            if row.kind == USER:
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


def _updates(parts: str) -> Iterator[Turn]:
    # As a tool's result, because a reviewer's words must not pass for the user's or ours.
    for update in from_json(parts):
        arguments = json_text({"action_id": update["action_id"]})
        yield ModelTurn(calls=[Call(ACTION_UPDATE, arguments, update["id"])])
        yield ResultsTurn([Result(update["content"])])
