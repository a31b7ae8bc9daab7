"""One step of a conversation: claim it, call the model, store what the model said, let go."""

from uuid import UUID

from django.conf import settings
from django.utils.translation import gettext_noop

from assistant.calls import proposals
from assistant.calls.proposals import Proposal
from assistant.loop import between_steps, transcript
from assistant.loop.generation import Generation, TurnLimitError, is_last_step
from assistant.models import Conversation, Entry
from assistant.profiles import language_models
from assistant.providers.base import Call, ProviderError, Reply, Stop
from assistant.tools import large_catalogue
from assistant.tools.tool import ToolError
from project.core.text import json_text, storable
from project.runtime import leases


def advance(conversation_id: UUID | str) -> None:
    # The conversation stays due meanwhile, so the sweep comes back for it.
    if language_models.is_preparing():
        return
    claimed = leases.claim(Conversation.objects.only("lease"), conversation_id)
    if claimed is None:
        return
    with leases.kept(claimed):
        with leases.holding(claimed, transcript.lock) as conversation:
            owes_a_step = _begin(conversation)
        if owes_a_step:
            _take_step(conversation)


def _begin(conversation: Conversation) -> bool:
    if conversation.attempts > leases.MAX_ATTEMPTS:
        _fail(conversation, Entry.Notice.FAILED, gettext_noop("Something went wrong on our side."))
        return False
    if not between_steps.cross(conversation):
        transcript.release(conversation, has_work=False)
        return False
    conversation.draft = ""
    transcript.save(conversation)
    return True


def _take_step(conversation: Conversation) -> None:
    generation = Generation(conversation)
    try:
        with generation.draft:
            reply = generation.reply()
    except (ProviderError, TurnLimitError) as error:
        notice = Entry.Notice.LIMIT if isinstance(error, TurnLimitError) else Entry.Notice.FAILED
        with leases.holding(conversation, transcript.lock) as locked:
            _fail(locked, notice, str(error))
    else:
        proposed = _check_calls(conversation, reply)
        with leases.holding(conversation, transcript.lock) as locked:
            locked.worked_seconds += generation.seconds
            _store(locked, reply, proposed)


def _check_calls(conversation: Conversation, reply: Reply) -> list[Proposal]:
    proposed = list(map(_proposal, reply.turn.calls))
    most = settings.SAYSO_MAX_CALLS_PER_STEP
    for index, proposal in enumerate(proposed):
        if reply.stop == Stop.TRUNCATED:
            message = "Your reply was cut off, so none of its calls ran. Try a shorter one."
            proposal.refusal = ToolError("truncated", message)
        elif is_last_step(conversation):
            proposal.refusal = ToolError("limit_reached", "This turn has no steps left.")
        elif index >= most:
            proposal.refusal = ToolError("limit_reached", f"A step may make {most} calls.")
        elif not proposal.refusal:
            proposals.check(proposal, conversation.owner, conversation.pk)
    return proposed


def _proposal(call: Call) -> Proposal:
    name = storable(call.name)
    try:
        return Proposal(*large_catalogue.unwrap(name, storable(call.arguments)))
    except ToolError as error:
        # Without the arguments: nothing tells which of them are sensitive.
        return Proposal(name, "", refusal=error)


def _store(conversation: Conversation, reply: Reply, proposed: list[Proposal]) -> None:
    step, text = conversation.length, storable(reply.turn.text)
    conversation.steps += 1
    if text.strip() or proposed or (reply.stop == Stop.PAUSED and reply.turn.items):
        # The transcript keeps each call as the model wrote it, not as it was unwrapped.
        written = zip(reply.turn.calls, proposed, strict=True)
        parts = json_text([{**vars(call), "id": proposal.id.hex} for call, proposal in written])
        items = storable(reply.turn.items)
        transcript.append(conversation, Entry.Kind.MODEL, text=text, parts=parts, items=items)

    if proposed:
        conversation.open_step = step
        calls = [
            proposals.store(
                proposal,
                requester=conversation.owner,
                asked_at=conversation.asked_at or conversation.created_at,
                model=conversation.model,
                conversation=conversation,
                step=step,
                index=index,
            )
            for index, proposal in enumerate(proposed)
        ]
        goes_on = all(call.has_ended for call in calls)
    else:
        _finish(conversation, reply.stop, is_empty=not text.strip())
        goes_on = conversation.answer_owed
    transcript.release(conversation, has_work=goes_on or transcript.inbox(conversation).exists())


def _finish(conversation: Conversation, stop: Stop, *, is_empty: bool) -> None:
    if stop == Stop.PAUSED and conversation.steps < settings.SAYSO_MAX_STEPS:
        return
    conversation.answer_owed = False
    if stop == Stop.REFUSED:
        text = gettext_noop("The model declined to answer that.")
        transcript.end_turn(conversation, Entry.Notice.DECLINED, text)
    elif is_empty:
        transcript.fail_turn(
            conversation, Entry.Notice.FAILED, gettext_noop("The model gave no answer.")
        )
    elif stop != Stop.DONE:
        text = gettext_noop("That answer reached its length limit and was cut short.")
        transcript.end_turn(conversation, Entry.Notice.CUT_SHORT, text)


def _fail(conversation: Conversation, notice: Entry.Notice, text: str) -> None:
    # A failure before any turn began would only come again, so that one waits for Retry.
    goes_on = conversation.answer_owed and transcript.inbox(conversation).exists()
    transcript.fail_turn(conversation, notice, text)
    transcript.release(conversation, has_work=goes_on)
