"""Whose words a page shows. It is never redrawn, so it is closed if one of them is erased."""

from collections.abc import Collection
from typing import Any

from django.core import signing
from django.db.models import QuerySet

from assistant.models import Conversation, ToolCall
from project.accounts.models import User
from project.audit.models import Event

SALT = "people shown"


def token(calls: Collection[ToolCall], conversation: Conversation | None = None) -> str:
    """Signed, so that nobody can ask after other accounts."""
    call_ids: Any = conversation.calls.values("pk") if conversation else [c.pk for c in calls]
    writers: QuerySet[Any] = Event.objects.filter(call_id__in=call_ids).values_list("actor_id")
    if conversation:
        writers = writers.union(conversation.entries.order_by().values_list("author"))
    # An event outlasts its actor, who may be gone already.
    people = {*User.objects.filter(pk__in=writers).values_list("pk", flat=True)}
    return signing.dumps([*people | {call.requester_id for call in calls}], salt=SALT)


def has_lost_one(token: str) -> bool:
    try:
        people = signing.loads(token, salt=SALT)
    except signing.BadSignature:
        return False
    return User.objects.filter(pk__in=people).count() < len(people)
