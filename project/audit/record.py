"""The one way to write to the audit record."""

import secrets
from collections.abc import Collection
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from project.audit import checkpoints, clock_steps
from project.audit.formats import CLOCK_STEP
from project.audit.kinds import KINDS
from project.audit.models import Event, Payload
from project.core.changes import gather
from project.core.masking import Masker
from project.core.statements import insert_all
from project.core.text import canonical, sha256

if TYPE_CHECKING:
    from django.contrib.auth.models import _User as User

# Never masked: the application writes these, and approvals are checked against them.
EVIDENCE = {
    *["digest", "revision", "requirements", "approvers", "rule", "decision", "attempt"],
    *["definition", "tool_kind", "origin", "model", "snapshot", "requester_rule"],
}


def record(
    kind: str,
    *,
    actor: "User | None",
    subject: "User | None" = None,
    tool: str = "",
    call_id: UUID | None = None,
    conversation_id: UUID | None = None,
    sensitive: Collection[str] = (),
    sensitive_fields: Collection[str] = (),
    **details: Any,
) -> Event:
    """Add an event, in the caller's transaction. In a `change`, it has no id until that ends.

    `actor` is None for the application. `subject` is whose data the details are, if not the
    actor's. `sensitive` has the values to mask, and `sensitive_fields` the names that they go by.
    """
    if kind not in KINDS:
        raise ValueError(f"{kind!r} is not a registered kind of event.")
    subject = subject or actor
    people = {"actor": actor, "subject": subject}
    names = {role: person.username for role, person in people.items() if person}
    evidence = {name: details.pop(name) for name in EVIDENCE.intersection(details)}
    salt = secrets.token_urlsafe(16)
    masked = Masker(sensitive, sensitive_fields).values(details)
    text = canonical(masked | evidence | names)
    event = Event(
        kind=kind,
        at=timezone.now(),
        tool=tool,
        actor_id=actor.pk if actor else None,
        tenant_id=subject.tenant_id if subject else None,
        call_id=call_id,
        conversation_id=conversation_id,
        payload_hash=sha256(salt + text),
    )
    payload = Payload(subject_id=subject.pk if subject else None, salt=salt, text=text)
    gather(_store, (event, payload))
    return event


@transaction.atomic(savepoint=False)
def _store(pairs: list[tuple[Event, Payload]]) -> None:
    events, payloads = zip(*pairs, strict=True)
    now = events[0].at
    is_behind = insert_all(events, asking=clock_steps.checkpoint_well_after(now))
    for event, payload in pairs:
        payload.event = event
    insert_all(payloads)
    # Here and not in a worker, which might not look until the clock had caught up.
    if is_behind and (step := clock_steps.unrecorded_step(checkpoints.latest(), now)):
        record(CLOCK_STEP, actor=None, **step.as_json())
