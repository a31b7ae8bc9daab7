"""The queue's search box: requests whose requester or arguments have every word."""

import re

from django.db.models import Q

from approvals.queue.lanes import NOT_CLOSED
from assistant.models import ToolCall
from assistant.models.calls import OPEN, State
from project.accounts.models import User
from project.core.searching import search_pattern

MANY = 1000
# After a match in JSON: it is not inside a key.
IN_A_VALUE = r'(?![^"\\]*":)'
# What JSON escapes, an id may drop, or LIKE folds otherwise than a pattern, as with a Turkish i.
NOT_PLAIN = re.compile(r'[^!-~]|["\\#iI]')


def anywhere(words: list[str]) -> Q:
    return _mention(words, "call__")


def few_pending(words: list[str]) -> Q | None:
    """By id. None where there are many, since a walk in order then soon finds a page."""
    # Both tests of the state, so that SQLite sees that the index of open calls will do.
    waiting = ToolCall.objects.filter(state__in=OPEN, state=State.AWAITING_APPROVAL)
    theirs = _mention(words, pk__in=waiting.values("requester"))
    found = list(waiting.filter(theirs).values_list("pk", flat=True)[:MANY])
    return NOT_CLOSED & Q(call__in=found) if len(found) < MANY else None


def _mention(words: list[str], call: str = "", **among: object) -> Q:
    """For calls that have every word. `call` is the path to them, and `among` narrows people."""
    found = Q()
    for word in words:
        pattern = search_pattern(word)
        people = _has("tenant__external_id", word, pattern)
        for field in ["username", "email", "first_name", "last_name", "tenant__name"]:
            people |= _has(field, word, re.escape(word))
        by_them = Q(**{f"{call}requester__in": User.objects.filter(people, **among)})
        found &= _has(f"{call}arguments_json", word, pattern + IN_A_VALUE) | by_them
    return found


def _has(field: str, word: str, pattern: str) -> Q:
    """A pattern is slow, so LIKE goes first, with the word's longest plain part."""
    plain = max(NOT_PLAIN.split(word), key=len)
    return Q(**{f"{field}__icontains": plain}) & Q(**{f"{field}__iregex": pattern})
