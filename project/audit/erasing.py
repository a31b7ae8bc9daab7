"""Emptying payloads in the one way that verification accepts."""

from collections.abc import Collection

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import Q, QuerySet

from project.audit import chain, checkpoints, keys, search
from project.audit.formats import CLOCK_STEP, ERASURE, erasure_message
from project.audit.models import Event, Payload
from project.audit.record import record
from project.core.addresses import spellings
from project.core.database import take_turns

# Stands where somebody's words were.
ERASED = "[erased]"
# Signed evidence, and the prompt, which old and new requests share. None of it is personal.
NEVER_ERASED = [ERASURE, CLOCK_STEP, "snapshot.stored"]
# What staff did to rules, tools, accounts and others' calls holds no words of theirs but a reason.
ACTS = (
    r"^(rule|user|group|token|assistant|mcp|refund)\."
    r"|^(request\.revised|request\.voted|request\.vote_withdrawn|call\.approved)$"
)
# An export's filter may name a person, and the others have their address.
NAMING = ["audit.exported", "tenant.changed", "invitation.created", "invitation.revoked"]


def erase_payloads(events: QuerySet[Event], *, cause: str) -> int:
    """Erase these events' details, a batch at a time, each under a signed event of its own."""
    checkpoints.check_key(checkpoints.latest())
    # Not one that is missing already: an erasure must not cover that up.
    intact = events.filter(payload__isnull=False, payload__erased_by=None)
    erased = 0
    for ids in chain.id_batches(intact.exclude(kind__in=NEVER_ERASED)):
        # The call log needs some of these details.
        if chain.unsealed().filter(pk__in=ids).exists():
            checkpoints.catch_up()
        with transaction.atomic():
            take_turns()
            search.forget(ids)
            # No actor: this payload must outlast anyone's erasure.
            signature = keys.sign(erasure_message(ids))
            event = record(ERASURE, actor=None, cause=cause, events=ids, signature=signature)
            payloads = Payload.objects.filter(pk__in=ids, erased_by=None)
            erased += payloads.update(text="", salt="", subject_id=None, erased_by=event)
    return erased


@transaction.atomic
def erase_person(person_id: int, names: list[str]) -> int:
    """Erase every payload that is about a person, is by them, or repeats their name or words."""
    by_them = Event.objects.filter(actor_id=person_id)
    for event in by_them.filter(kind__regex=ACTS).select_related("payload").order_by("pk"):
        _keep_without_the_person(event, person_id)

    besides = []
    # A refusal may say who decided first, and an answer repeats its question.
    for echo, source in [
        ("request.decision_refused", "request.voted"),
        ("request.question_answered", "request.question_asked"),
    ]:
        besides.append(Q(kind=echo, call_id__in=by_them.filter(kind=source).values("call_id")))
    for name in set(names).union(*map(spellings, names)) - {""}:
        besides.append(Q(kind__in=NAMING, call_id=None, payload__text__icontains=f'"{name}"'))

    count = erase_payloads(events_of([person_id], *besides), cause="person")
    record("audit.person_erased", actor=None, account=person_id, events_erased=count)
    return count


def events_of(people: Collection[int], *besides: Q) -> QuerySet[Event]:
    """Those by or about these people. For an OR, the database would read the whole record."""
    about = Payload.objects.filter(subject_id__in=people).values("pk")
    others = [Event.objects.filter(way).values("pk") for way in [Q(actor_id__in=people), *besides]]
    return Event.objects.filter(pk__in=about.union(*others, all=True))


def deleted_accounts(username: str) -> list[int]:
    """The ids of the accounts of this name that were deleted without being erased."""
    deletions = Payload.objects.filter(event__kind="user.deleted", event__call_id=None)
    return [
        payload.subject_id
        for payload in deletions
        if payload.subject_id and payload.data.get("subject") == username
    ]


def _keep_without_the_person(event: Event, person_id: int) -> None:
    """Record again what they did to something that is not theirs, or erasure could hide it."""
    if not (details := dict(event.details)):
        return
    subject = None
    if event.call_id or event.kind.startswith(("user.", "token.")):
        # It is about somebody, and is kept only as part of that somebody's data.
        others, about = get_user_model().objects.exclude(pk=person_id), event.payload.subject_id
        if about is None or not (subject := others.filter(pk=about).first()):
            return
    for name in ["actor", "subject", "reason"]:
        details.pop(name, None)
    record(
        "audit.details_kept",
        actor=None,
        subject=subject,
        tool=event.tool,
        call_id=event.call_id,
        of_event=event.pk,
        of_kind=event.kind,
        kept=details,
    )
