"""Between two model calls: results, late outcomes and new messages enter the transcript."""

from django.conf import settings
from django.utils.translation import gettext_noop

from assistant.calls import results
from assistant.calls.proposals import ALREADY_REJECTED
from assistant.loop import snapshots, transcript, turns
from assistant.loop.turns import Phase
from assistant.models import Conversation, Entry, ToolCall
from assistant.tools import cutting
from project.core.text import json_text


def cross(conversation: Conversation) -> bool:
    """Bring a locked conversation up to date, and say whether the model is to be called."""
    inbox = transcript.inbox(conversation)
    messages = [entry for entry in inbox if entry.kind == Entry.Kind.USER]
    updates = [entry for entry in inbox if entry.kind == Entry.Kind.UPDATE]

    calls = turns.open_calls(conversation)
    phase = turns.phase(conversation, calls)
    # Only a new message breaks a pause, and even that waits for the reads.
    if phase in (Phase.LOOKING_UP, Phase.FINISHING_READS) or (
        phase == Phase.PAUSED and not messages
    ):
        return False
    if calls:
        _close_step(conversation, calls)
    if phase == Phase.PAUSED:
        conversation.answer_owed = False
    for update in updates:
        transcript.admit(conversation, update)
    if not conversation.answer_owed and messages:
        transcript.admit(conversation, messages[0])
        conversation.asked_at = messages[0].created_at
        transcript.start_turn(conversation)
        if not calls:
            _use_todays_prompt(conversation)
    elif not conversation.answer_owed and updates:
        transcript.start_turn(conversation)
    conversation.has_inbox = any(entry.position is None for entry in inbox)
    if conversation.answer_owed and conversation.snapshot_id is None:
        _use_todays_prompt(conversation)
    return conversation.answer_owed


def _close_step(conversation: Conversation, calls: list[ToolCall]) -> None:
    """Give every call of the step its one result."""
    most = results.most_bytes(conversation, sharing=len(calls))
    parts = [
        {"content": cutting.fit(results.result(call), most)}
        | ({"is_error": True} if call.error else {})
        for call in calls
    ]
    transcript.append(conversation, Entry.Kind.RESULTS, parts=json_text(parts))
    conversation.open_step = None
    conversation.worked_seconds += max(map(_running_seconds, calls))

    if not conversation.answer_owed:
        return
    if any(call.error and call.error["code"] == ALREADY_REJECTED for call in calls):
        text = gettext_noop(
            "That request was rejected, so it was not sent again. You can ask anew."
        )
        transcript.end_turn(conversation, Entry.Notice.REPEATED, text)
    elif conversation.steps >= settings.SAYSO_MAX_STEPS:
        text = gettext_noop("The assistant took too many steps without reaching an answer.")
        transcript.fail_turn(conversation, Entry.Notice.LIMIT, text)


def _running_seconds(call: ToolCall) -> float:
    if not (call.started_at and call.ended_at):
        return 0
    # Anything beyond the tool's deadline was an outage, not work.
    return min((call.ended_at - call.started_at).total_seconds(), settings.SAYSO_TOOL_SECONDS)


def _use_todays_prompt(conversation: Conversation) -> None:
    digest = snapshots.todays_hash(conversation)
    if digest != conversation.snapshot_id:
        conversation.snapshot_id = digest
        conversation.model = conversation.model or conversation.model_name
        conversation.segment_start = conversation.length
