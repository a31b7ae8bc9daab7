from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone

from assistant.models import Conversation, Entry
from project.audit.models import Event
from project.audit.record import record
from project.core import statements
from project.core.changes import change, once_on_commit
from tests.support.driving import together


@statements.prepared
def titled(title, since):
    rows = Conversation.objects.filter(title=title, created_at__gte=since)
    return rows.select_related("owner")


def test_a_statement_gives_each_caller_what_the_orm_would(customer):
    since, titles = timezone.now(), ["50%s", "'; --", "ñ"]
    made = [statements.insert(Conversation(owner=customer, title=title)) for title in titles]

    found = together(*(lambda title=title: titled(title, since) for title in titles))

    assert found == [[conversation] for conversation in made]
    assert [(rows[0].created_at, rows[0].owner) for rows in found] == [
        (conversation.created_at, customer) for conversation in made
    ]
    assert titled("ñ", since + timedelta(days=1)) == titled(None, since) == []


def test_values_and_expressions_are_written(customer):
    made = statements.insert(Conversation(owner=customer, title="a", due_at=Now()))

    assert titled.update("a", made.created_at, length=F("length") + 2, draft="%s") == 1
    assert titled.update("b", made.created_at, length=F("length") + 2, draft="no") == 0

    assert Conversation.objects.filter(length=2, draft="%s", due_at__lte=Now()).get() == made


def test_a_constant_is_written_into_the_statement_as_text(customer):
    title = "100%s '; --"
    made = statements.insert(Conversation(owner=customer, title=title, length=7))
    odd = Conversation.objects.alias(rest=F("length") % 2).filter(rest=1, title=title)
    theirs = statements.prepared(lambda owner_id: odd.filter(owner=owner_id))

    assert theirs(customer.pk) == [made]
    assert len(theirs.sql(customer.pk).params) == 1


def test_a_key_may_need_more_than_32_bits(customer):
    made = statements.insert(Conversation(owner=customer))
    entry = made.entries.create(pk=2**31, kind=Entry.Kind.USER)

    assert statements.by_pk(Entry)(entry.pk) == [entry]


def test_a_change_writes_its_events_together_and_wakes_once(customer, django_assert_num_queries):
    woken, before = [], Event.objects.count()
    with django_assert_num_queries(4), change():
        events = [record("user.signed_in", actor=customer, number=n) for n in range(3)]
        for name in "aba":
            once_on_commit(woken.append, name)

    stored = Event.objects.order_by("pk")[before:]
    assert [(event.pk, event.details["number"]) for event in stored] == [
        (event.pk, number) for number, event in enumerate(events)
    ]
    assert woken == ["a", "b"]


def test_what_is_rolled_back_leaves_no_event(customer):
    def fail(block, number):
        with block:
            record("user.signed_in", actor=customer, number=number)
            raise KeyError

    with pytest.raises(KeyError):
        fail(change(), 1)
    with change():
        record("user.signed_in", actor=customer, number=2)
        with pytest.raises(KeyError):
            fail(transaction.atomic(), 3)

    assert [e.details["number"] for e in Event.objects.filter(kind="user.signed_in")] == [2]
