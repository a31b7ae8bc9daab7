"""What a person can do in a conversation. Each action checks, changes and records."""

from collections.abc import Collection
from functools import partial
from uuid import UUID, uuid4

from django.core.cache import cache
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from assistant.attachments import sending
from assistant.calls import states, wake
from assistant.calls.gate import gate
from assistant.chat import access, paging
from assistant.chat.guards import check_may_chat, check_owner, limited, record_if_in_rate
from assistant.loop import transcript, turns
from assistant.loop.turns import Phase
from assistant.models import Attachment, Conversation, Entry, ToolCall
from assistant.models.calls import State
from assistant.profiles import access as assistants
from assistant.profiles import language_models
from assistant.tools.tool import ToolError
from project.accounts import rates
from project.accounts.models import User
from project.core.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from project.core.text import storable

# For this long, the refreshes of someone else's conversation count as the same visit.
VISIT_SECONDS = 3600


def start_conversation(
    *,
    actor: User,
    pk: UUID | None = None,
    assistant_id: int | None = None,
    for_a_person: bool = False,
) -> Conversation:
    """Given the same `pk` again, this starts nothing new."""
    check_may_chat(actor)
    if for_a_person:
        # Staff stay within reach of someone who may use no assistant.
        assistant = assistants.available(actor).first()
    else:
        assistant = assistants.choose(actor, assistant_id)
    with rates.recording_limits(actor), transaction.atomic(durable=True):
        conversation, is_new = Conversation.objects.get_or_create(
            pk=pk or uuid4(), owner=actor, defaults={"assistant": assistant}
        )
        if is_new:
            named = assistant and assistant.name
            record_if_in_rate(conversation, "conversation.started", actor, assistant=named)
    return conversation


def send_message(
    conversation: Conversation,
    text: str,
    *,
    actor: User,
    idempotency_key: str = "",
    attachments: Collection[UUID] = (),
) -> Entry:
    """Store a message, to be answered in its turn. A key sent again stores nothing new."""
    check_owner(conversation, actor)
    if not assistants.may_continue(conversation):
        raise ForbiddenError(_("This assistant is no longer available to you."))
    text = text.replace("\r\n", "\n").strip()
    if not (text or attachments):
        raise InvalidError(_("Write a message first."))
    if text + idempotency_key != storable(text + idempotency_key):
        raise InvalidError(_("The message holds characters that are not text."))
    if len(idempotency_key) > 255:
        raise InvalidError(_("An idempotency key may have 255 characters."))
    if len(text) > (most := language_models.max_message_characters(conversation.model_name)):
        message = gettext_noop("That message is too long: the most is %(most)s characters.")
        write = partial(transcript.record_event, conversation)
        rates.record_refusal(actor, message, write, "limit.reached", limit=message % {"most": most})
        raise InvalidError(_(message) % {"most": most})
    with limited(conversation, actor):
        return _store_message(conversation, text, actor, idempotency_key, attachments)


def rename(conversation: Conversation, title: str, *, actor: User) -> None:
    check_owner(conversation, actor)
    title = " ".join(storable(title).split())
    if not 0 < len(title) <= 120:
        raise InvalidError(_("Give a title of up to 120 characters."))
    with limited(conversation, actor):
        Conversation.objects.filter(pk=conversation.pk).update(title=title)
        record_if_in_rate(conversation, "conversation.renamed", actor)
        wake.pages(conversation)


def hide(conversation: Conversation, *, actor: User) -> None:
    """Take it off its owner's list until there is news. Nothing else changes."""
    check_owner(conversation, actor)
    with limited(conversation, actor):
        # Not by the clock: another machine's could be behind, and its news would stay hidden.
        Conversation.objects.filter(pk=conversation.pk).update(hidden_at=F("updated_at"))
        record_if_in_rate(conversation, "conversation.hidden", actor)
        wake.pages(conversation)


@transaction.atomic(durable=True)
def stop(conversation: Conversation, *, actor: User) -> None:
    """End the turn now, keeping what the model has written. Requests stay in the queue."""
    check_owner(conversation, actor)
    locked = transcript.lock(conversation)
    match turns.phase(locked, turns.open_calls(locked)):
        case Phase.ANSWERING if locked.draft.strip():
            transcript.append(locked, Entry.Kind.MODEL, text=locked.draft)
        case Phase.ANSWERING | Phase.LOOKING_UP:
            pass
        # No message may come between a step and its results.
        case Phase.STARTING if locked.open_step is None and (waiting := transcript.inbox(locked)):
            transcript.admit(locked, waiting[0])
            if waiting[0].kind == Entry.Kind.USER:
                # Retry answers this message, so what ended before it is no repeat.
                locked.asked_at = waiting[0].created_at
        case _other:
            return
    transcript.end_turn(locked, Entry.Notice.STOPPED, gettext_noop("You stopped this answer."))
    transcript.record_event(locked, "turn.stopped", actor=actor)
    has_work = locked.open_step is not None or bool(transcript.inbox(locked))
    transcript.release(locked, has_work=has_work)


def retry(conversation: Conversation, *, actor: User) -> None:
    """Ask the model again after a failure or a stop. Nothing that already ran is repeated."""
    check_owner(conversation, actor)
    with limited(conversation, actor):
        locked = transcript.lock(conversation)
        last = transcript.last_of_turn(locked)
        if turns.phase(locked, turns.open_calls(locked)) != Phase.IDLE or not (
            last and last.offers_retry
        ):
            raise ConflictError(_("There is nothing to retry."))
        record_if_in_rate(locked, "turn.retried", actor)
        if not transcript.inbox(locked):
            transcript.start_turn(locked)
        transcript.release(locked, has_work=True)


@transaction.atomic(durable=True)
def cancel(call: ToolCall, *, actor: User) -> None:
    """Withdraw one's own request, unless it may have begun."""
    if call.requester_id != actor.pk:
        raise ForbiddenError(_("Only the person who asked can cancel a request."))
    locked = states.lock(call)
    if not locked.can_be_cancelled:
        raise ConflictError(_("It is too late to cancel this request."))
    withdrawn = ToolError("cancelled", "The user cancelled this request. It was not done.")
    states.move(locked, State.CANCELLED, actor=actor, result=withdrawn.result)


def confirm(call: ToolCall, digest: str, *, actor: User) -> None:
    """Give one's own say-so for the action that `digest` names, where a rule asks for that."""
    if call.requester_id != actor.pk:
        raise NotFoundError(_("Not found."))
    check_may_chat(actor)
    gate().confirm(call, digest)


def mark_seen(conversation_id: UUID, *, actor: User) -> None:
    """Note that the conversation is on screen, if it is the actor's own."""
    # The loop saves whole rows, but only ones that it read under a lock, which this waits for.
    Conversation.objects.filter(pk=conversation_id, owner=actor).update(seen_at=timezone.now())


def note_opened(conversation: Conversation, *, actor: User) -> None:
    """Record that someone looked at another person's conversation."""
    if conversation.owner_id != actor.pk:
        transcript.record_event(conversation, "conversation.opened", actor=actor)


def note_visit(visited: Conversation, user: User, *, is_refresh: bool) -> None:
    # A refresh that no page load came before is recorded too, or it would be a way to read unseen.
    key = f"visit:{user.pk}:{visited.pk}"
    if not (is_refresh and cache.get(key)):
        note_opened(visited, actor=user)
        cache.set(key, True, VISIT_SECONDS)


def open_file(pk: UUID, *, actor: User) -> Attachment | None:
    """Fetching another person's file is a visit to their conversation."""
    found = access.file(actor, pk)
    if found and found.owner_id != actor.pk and found.entry:
        note_visit(found.entry.conversation, actor, is_refresh=True)
    return found


def _store_message(
    conversation: Conversation, text: str, actor: User, key: str, attachments: Collection[UUID]
) -> Entry:
    locked = transcript.lock(conversation)
    if key and (earlier := locked.entries.filter(idempotency_key=key).first()):
        if earlier.text != text or not sending.are_same(sending.of(earlier), attachments):
            raise ConflictError(_("That idempotency key was used for another message."))
        return earlier
    rates.check_messages(actor, Entry)
    files = sending.unsent(attachments, actor=actor)
    entry = transcript.post(
        locked, Entry.Kind.USER, author=actor, text=text, idempotency_key=key, has_files=bool(files)
    )
    sending.bind(files, entry)
    locked.title = locked.title or paging.title_from(text or sending.names(files))
    locked.is_solved = None
    transcript.record_event(
        locked, "message.sent", actor=actor, characters=len(text), **sending.audited(files)
    )
    if locked.lease:
        # The worker that holds it reads the inbox as it lets go.
        transcript.save(locked)
    else:
        transcript.release(locked, has_work=True)
    return entry
