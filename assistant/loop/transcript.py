"""Writing to a conversation. Every function here needs it locked, and `save` ends the change."""

from typing import Any, cast
from uuid import UUID

from django.db.models import OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from assistant.calls import wake
from assistant.models import Conversation, Entry
from assistant.profiles import access
from project.accounts.models import User
from project.audit.record import record
from project.core import statements
from project.core.statements import prepared
from project.runtime import leases


def lock(conversation: Conversation) -> Conversation:
    if not (locked := _locked.first(conversation.pk)):
        raise Conversation.DoesNotExist
    return locked


def claim(conversation_id: UUID) -> Conversation | None:
    """Lock it if it is due. It is leased once it is saved."""
    if locked := _due.first(conversation_id, models=access.models()):
        vars(locked).update(leases.terms(), attempts=locked.attempts + 1)
    return locked


@prepared
def _locked(pk: Any) -> QuerySet[Conversation]:
    rows = Conversation.objects.select_for_update(no_key=True, of=["self"]).filter(pk=pk)
    return rows.select_related("owner", "assistant")


@prepared
def _due(pk: Any, *, models: tuple[str, ...]) -> QuerySet[Conversation]:
    may_continue = access.has_an_assistant(OuterRef("owner"), OuterRef("assistant"), models)
    due = _locked.build(pk).filter(due_at__lte=Now())
    return cast("QuerySet[Conversation]", due.annotate(may_continue=may_continue))


def post(conversation: Conversation, kind: Entry.Kind, **fields: Any) -> Entry:
    """Leave an entry in the inbox."""
    conversation.has_inbox = True
    return statements.insert(Entry(conversation=conversation, kind=kind, **fields))


def inbox(conversation: Conversation) -> list[Entry]:
    return _unplaced(conversation.pk) if conversation.has_inbox else []


@prepared
def _unplaced(conversation_id: Any) -> QuerySet[Entry]:
    return Entry.objects.filter(conversation=conversation_id, position=None).order_by("pk")


def last_of_turn(conversation: Conversation) -> Entry | None:
    """The last entry that the user sees of a turn."""
    placed = conversation.entries.exclude(position=None).order_by("-position")
    return placed.exclude(kind__in=[*Entry.ASIDES, Entry.Kind.RESULTS]).first()


def append(conversation: Conversation, kind: Entry.Kind, **fields: Any) -> Entry:
    entry = Entry(conversation=conversation, kind=kind, position=conversation.length, **fields)
    conversation.length += 1
    if kind == Entry.Kind.TO_STAFF:
        conversation.is_solved = None
    return statements.insert(entry)


def admit(conversation: Conversation, entry: Entry) -> None:
    """Move an entry from the inbox to the end of the transcript."""
    entry.position = conversation.length
    statements.by_pk(Entry).update(entry.pk, position=entry.position)
    conversation.length += 1


def start_turn(conversation: Conversation) -> None:
    conversation.answer_owed = True
    conversation.steps = 0
    conversation.worked_seconds = 0


def end_turn(conversation: Conversation, notice: Entry.Notice, text: str) -> None:
    """End the turn without an answer. `text` says why, in English: each reader gets their own."""
    conversation.answer_owed = False
    append(conversation, Entry.Kind.NOTICE, notice=notice, text=text)


def fail_turn(conversation: Conversation, notice: Entry.Notice, text: str) -> None:
    end_turn(conversation, notice, text)
    if notice == Entry.Notice.LIMIT:
        record_event(conversation, "limit.reached", limit=text)
    else:
        record_event(conversation, "turn.failed", cause=text)


def release(conversation: Conversation, *, has_work: bool) -> None:
    """Let go of the lease and save, setting in the same write whether it is due again."""
    conversation.lease, conversation.attempts, conversation.draft = None, 0, ""
    conversation.due_at = leases.after(0) if has_work else None
    save(conversation)
    if has_work:
        wake.model_worker(conversation.pk)


def save(conversation: Conversation, *, shows: bool = True) -> None:
    """`shows` is whether the change is one that its pages would show."""
    if shows:
        conversation.updated_at = timezone.now()
        wake.pages(conversation)
    statements.save(conversation)


def record_event(
    conversation: Conversation, kind: str, *, actor: User | None = None, **details: Any
) -> None:
    record(
        kind, actor=actor, subject=conversation.owner, conversation_id=conversation.pk, **details
    )
