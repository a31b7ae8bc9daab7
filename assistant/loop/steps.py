"""One step of a conversation: claim it, call the model, store what the model said, let go."""

from contextlib import ExitStack
from dataclasses import replace
from uuid import UUID

from django.conf import settings
from django.utils.translation import gettext_noop

from assistant.calls import execution, proposals
from assistant.calls.proposals import Proposal
from assistant.loop import between_steps, transcript
from assistant.loop.generation import Generation, TurnLimitError, is_last_step
from assistant.models import Conversation, Entry, ToolCall
from assistant.models.calls import State
from assistant.profiles import language_models
from assistant.providers.base import Call, ProviderError, Reply, Stop
from assistant.tools import large_catalogue, registry
from assistant.tools.tool import ToolError
from project.core import statements
from project.core.changes import change
from project.core.text import json_text, storable
from project.runtime import leases, pools

# Anyone can be many visitors, so together they get one person's share of the workers.
ALL_VISITORS = -1


def advance(conversation_id: UUID | str) -> None:
    # The conversation stays due meanwhile, so the sweep comes back for it.
    if language_models.is_preparing():
        return
    read = None
    with ExitStack() as share:
        if conversation := _claim(UUID(str(conversation_id)), share):
            with leases.kept(conversation):
                read = _take_step(conversation)
    if read:
        execution.finish_read(read)


def _claim(conversation_id: UUID, share: ExitStack) -> Conversation | None:
    """Lease it if it owes a step, and if its owner has room for one."""
    try:
        with change():
            if not (conversation := transcript.claim(conversation_id)):
                return None
            person = ALL_VISITORS if conversation.owner.is_visitor else conversation.owner_id
            if not share.enter_context(pools.pool(pools.MODEL).share(person)):
                statements.by_pk(Conversation).update(
                    conversation_id, due_at=leases.after(0), lease=None
                )
                return None
            return conversation if _begin(conversation) else None
    except Exception:
        # The attempt counts, though its claim was rolled back.
        leases.claim(Conversation, conversation_id)
        raise


def _begin(conversation: Conversation) -> bool:
    if conversation.attempts > leases.MAX_ATTEMPTS:
        _fail(conversation, Entry.Notice.FAILED, gettext_noop("Something went wrong on our side."))
        return False
    was_mid_turn = conversation.answer_owed and conversation.steps and not conversation.draft
    before = conversation.length
    if not between_steps.cross(conversation):
        transcript.release(conversation, has_work=False)
        return False
    conversation.draft = ""
    # Pages show a step's results as its calls end, so adding only those is no news.
    transcript.save(conversation, shows=not was_mid_turn or conversation.length > before + 1)
    return True


def _take_step(conversation: Conversation) -> ToolCall | None:
    """Gives a read that it has started, for this worker to finish."""
    generation = Generation(conversation)
    try:
        with generation.draft:
            reply = _within_bounds(generation.reply())
        proposed = list(map(_proposal, reply.turn.calls))
        if any((tool := registry.get(one.name)) and tool.has_facts for one in proposed):
            # Reading them may take long, and a crash meanwhile must not lose the record.
            generation.record_apart()
        _check_calls(conversation, reply, proposed)
        with leases.holding(conversation, transcript.lock) as locked:
            generation.record()
            locked.worked_seconds += generation.seconds
            return _store(locked, reply, proposed)
    except (ProviderError, TurnLimitError) as error:
        notice = Entry.Notice.LIMIT if isinstance(error, TurnLimitError) else Entry.Notice.FAILED
        with leases.holding(conversation, transcript.lock) as locked:
            generation.record()
            _fail(locked, notice, str(error))
        return None
    finally:
        generation.record_apart()


def _within_bounds(reply: Reply) -> Reply:
    """Of a flood of calls, keep those that may run, and one to be refused for the rest."""
    most = settings.SAYSO_MAX_CALLS_PER_STEP
    if len(reply.turn.calls) <= 2 * most:
        return reply
    # The provider's own items hold them all, and each would need its result.
    return replace(reply, turn=replace(reply.turn, calls=reply.turn.calls[: most + 1], items=""))


def _check_calls(conversation: Conversation, reply: Reply, proposed: list[Proposal]) -> None:
    most = settings.SAYSO_MAX_CALLS_PER_STEP
    for index, proposal in enumerate(proposed):
        if reply.stop == Stop.TRUNCATED:
            message = "Your reply was cut off, so none of its calls ran. Try a shorter one."
            proposal.refusal = ToolError("truncated", message)
        elif is_last_step(conversation):
            proposal.refusal = ToolError("limit_reached", "This turn has no steps left.")
        elif index >= most:
            proposal.refusal = ToolError(
                "limit_reached", f"A step may make {most} calls. No later one was run."
            )
        elif not proposal.refusal:
            proposals.check(proposal, conversation.owner, conversation.pk)


def _proposal(call: Call) -> Proposal:
    name = storable(call.name)
    try:
        return Proposal(*large_catalogue.unwrap(name, storable(call.arguments)))
    except ToolError as error:
        # Without the arguments: nothing tells which of them are sensitive.
        return Proposal(name, "", refusal=error)


def _store(conversation: Conversation, reply: Reply, proposed: list[Proposal]) -> ToolCall | None:
    step, text = conversation.length, storable(reply.turn.text)
    conversation.steps += 1
    if text.strip() or proposed or (reply.stop == Stop.PAUSED and reply.turn.items):
        # The transcript keeps each call as the model wrote it, not as it was unwrapped.
        written = zip(reply.turn.calls, proposed, strict=True)
        parts = json_text([{**vars(call), "id": proposal.id.hex} for call, proposal in written])
        items = storable(reply.turn.items)
        transcript.append(conversation, Entry.Kind.MODEL, text=text, parts=parts, items=items)

    calls, read = [], None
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
    else:
        _finish(conversation, reply.stop, is_empty=not text.strip())
    if reads := [call for call in calls if call.state == State.PROPOSED]:
        # The last of them to end wakes the loop, which then reads the inbox.
        read, has_work = execution.start_reads(reads), False
    else:
        goes_on = all(call.has_ended for call in calls) if calls else conversation.answer_owed
        has_work = goes_on or bool(transcript.inbox(conversation))
    transcript.release(conversation, has_work=has_work)
    return read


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
    goes_on = conversation.answer_owed and bool(transcript.inbox(conversation))
    transcript.fail_turn(conversation, notice, text)
    transcript.release(conversation, has_work=goes_on)
