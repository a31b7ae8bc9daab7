"""Internal notes, questions to the requester and their answers, and following up."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.actions.reviewer_check import as_reviewer, cleaned
from approvals.models import ApprovalRequest, Note, Question
from approvals.notifications import enqueue
from approvals.notifications.topics import Topic
from approvals.requests import lifecycle
from assistant.attachments import sending
from assistant.calls import asides, states, wake
from assistant.models import Entry
from project.accounts.models import User
from project.core.errors import ConflictError, ForbiddenError


def add_note(request: ApprovalRequest, text: str, *, actor: User) -> None:
    with as_reviewer(request, actor, "note"), transaction.atomic(durable=True):
        note = request.notes.create(author=actor, text=_cleaned(text))
        _announce(request, "request.noted", actor, note=note.text)


def ask(request: ApprovalRequest, text: str, *, actor: User) -> Question:
    """The request stays pending, and its deadline stands."""
    with as_reviewer(request, actor, "ask"), transaction.atomic(durable=True):
        locked = _lock_pending(request)
        if locked.call.conversation is None:
            raise ConflictError(_("This request has no conversation in which to ask."))
        question = locked.questions.create(author=actor, text=_cleaned(text))
        _announce(locked, "request.question_asked", actor, question=question.text)
        asides.add(locked.call, Entry.Kind.STAFF, author=actor, text=question.text)
        enqueue.tell_requester(locked, Topic.QUESTION)
        return question


@transaction.atomic(durable=True)
def answer(
    question: Question, text: str, *, actor: User, key: str = "", attachments: Collection[UUID] = ()
) -> None:
    """A `key` that is sent again stores nothing new."""
    if question.request.call.requester_id != actor.pk or actor.is_auditor:
        raise ForbiddenError(_("Only the person who was asked can answer."))
    conversation = states.lock(question.request.call).conversation
    if key and conversation and (sent := conversation.entries.filter(idempotency_key=key).first()):
        if not _is_the_answer(sent, question, text, attachments):
            raise ConflictError(_("That idempotency key was used for another message."))
        return
    locked, files = _lock_pending(question.request), sending.unsent(attachments, actor=actor)
    text = "" if files and not text.strip() else _cleaned(text)
    unanswered = locked.questions.filter(pk=question.pk, answered_at=None)
    if not unanswered.update(answer=text or sending.names(files), answered_at=timezone.now()):
        raise ConflictError(_("You have already answered this question."))
    details = {"question": question.text, "answer": text, **sending.audited(files)}
    _announce(locked, "request.question_answered", actor, **details)
    fields = {"author": actor, "text": text, "idempotency_key": key, "has_files": bool(files)}
    sending.bind(files, asides.add(locked.call, Entry.Kind.TO_STAFF, **fields))


def follow_up(request: ApprovalRequest, text: str, *, actor: User) -> None:
    """Take a request off the follow-up list. Nothing runs."""
    with as_reviewer(request, actor, "follow_up"), transaction.atomic(durable=True):
        locked = lifecycle.lock(request)
        if not locked.calls_for_following_up:
            raise ConflictError(_("This request needs no following up."))
        if earlier := locked.notes.filter(kind=Note.Kind.FOLLOWED_UP).first():
            message = _("%(name)s has already followed this up.")
            raise ConflictError(message % {"name": earlier.author or _("Someone")})
        text = text.strip() and _cleaned(text)
        note = locked.notes.create(kind=Note.Kind.FOLLOWED_UP, author=actor, text=text)
        locked.followed_up_at = note.created_at
        locked.save(update_fields=["followed_up_at"])
        _announce(locked, "request.followed_up", actor, note=text)


def _is_the_answer(sent: Entry, question: Question, text: str, files: Collection[UUID]) -> bool:
    question.refresh_from_db(fields=["answer"])
    return (
        sent.about == question.request.call_id
        and sent.text == (text.strip() and _cleaned(text))
        and sending.are_same(sending.of(sent), files)
        and question.answer == (sent.text or sending.names(sending.of(sent)))
    )


def _lock_pending(request: ApprovalRequest) -> ApprovalRequest:
    locked = lifecycle.lock(request)
    if not locked.is_pending or lifecycle.is_overdue(locked):
        raise ConflictError(_("This request is no longer waiting for a decision."))
    return locked


def _cleaned(text: str) -> str:
    return cleaned(text, "text", _("Write something, in up to %(most)s characters."))


def _announce(request: ApprovalRequest, kind: str, actor: User, **details: Any) -> None:
    states.record_call(request.call, kind, actor=actor, **details)
    wake.queue()
