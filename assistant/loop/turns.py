"""Where a conversation's turn stands."""

from collections.abc import Iterable
from enum import Enum, auto

from assistant.models import Conversation, ToolCall
from assistant.tools.tool import Kind


class Phase(Enum):
    IDLE = auto()
    # A worker is about to take the next message or outcome from the inbox.
    STARTING = auto()
    # The model is writing, or is about to be asked.
    ANSWERING = auto()
    # The step's reads are running, and the answer goes on after them.
    LOOKING_UP = auto()
    # Its reads are running, but no answer follows them: it was stopped, or has a write too.
    FINISHING_READS = auto()
    # Only its writes are left. A new message would close the step.
    PAUSED = auto()


def phase(conversation: Conversation, calls: Iterable[ToolCall]) -> Phase:
    """`calls` must include those of the open step."""
    unfinished = {c.kind for c in calls if c.step == conversation.open_step and not c.has_ended}
    if unfinished == {Kind.WRITE}:
        return Phase.PAUSED
    if unfinished:
        goes_on = conversation.answer_owed and Kind.WRITE not in unfinished
        return Phase.LOOKING_UP if goes_on else Phase.FINISHING_READS
    if conversation.due_at is None:
        return Phase.IDLE
    return Phase.ANSWERING if conversation.answer_owed else Phase.STARTING


def open_calls(conversation: Conversation) -> list[ToolCall]:
    if conversation.open_step is None:
        return []
    calls = ToolCall.of_step(conversation.pk, conversation.open_step)
    for call in calls:
        call.conversation = conversation
    return calls
