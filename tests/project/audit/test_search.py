"""Text search finds with its word lists what it finds without them, for less work."""

import random
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.utils import timezone

from project.audit import checkpoints, erasing, paging, search
from project.audit.filters import CallFilter, EventFilter
from project.audit.models import CallSummary, Event, WordList
from project.audit.record import record
from project.core.searching import search_pattern
from tests.project.audit.tampering import audit, failure
from tests.support.work import work

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(search, "BLOCK", 4)


@transaction.atomic
def write(*texts):
    """A call and another event for each text."""
    for text in texts:
        record("call.proposed", actor=None, call_id=uuid4(), text=text)
        record("message.sent", actor=None, text=text)


def index():
    checkpoints.make()
    search.extend()


def found(text):
    """The ids of the calls and of the other events."""
    forms = [CallFilter({"q": text}), EventFilter({"q": text})]
    assert all(form.is_valid() for form in forms)
    return [{row.pk for row in form.rows().order_by("-at", "-pk")} for form in forms]


def scanned(text):
    events = Event.objects.filter(payload__text__iregex=search_pattern(text))
    calls = events.exclude(call_id=None).values_list("call_id", flat=True)
    return [set(calls), set(events.filter(call_id=None).values_list("pk", flat=True))]


def stored_words():
    return "".join(WordList.objects.values_list("words", flat=True))


def test_the_lists_change_no_result():
    chance = random.Random(1)
    bits = ["ORD", "ab", "1042", "7", "é", "José", "ΟΔΟΣ", "退款"]
    bits += ' -#@._%"\\\n\x01ßİ\u0131\u017f\u212a²'
    texts = ["".join(chance.choices(bits, k=6)) for _ in range(81)]
    write(*texts)
    index()

    matches = 0
    for text in texts:
        start = chance.randrange(len(text))
        part = text[start : start + chance.randint(1, 9)]
        for query in filter(None, {part.strip(), part.upper().strip(), text.lower().strip()}):
            expected = scanned(query)
            assert found(query) == expected, query
            matches += any(expected)
    assert matches > 100


def work_besides_lists(load):
    """A search reads every word list, which is one row for each block."""
    return work(load, "^(?!audit_wordlist)", unit=1)


def test_catching_up_and_searching_take_little_more_work_in_ten_times_the_record(monkeypatch):
    monkeypatch.setattr(search, "BLOCK", 50)
    now = timezone.now()

    def work_after(texts, days):
        monkeypatch.setattr(timezone, "now", lambda: now + timedelta(days=days))
        write(*texts)
        index()
        monkeypatch.setattr(timezone, "now", lambda: now + timedelta(days=days + 1))
        write("Today")
        index()
        return work_besides_lists(
            lambda: [checkpoints.catch_up(), found("nobody"), found("ord-42")]
        )

    small = work_after([f"ORD-{number}" for number in range(100)], days=0)
    assert work_after([f"ORD-{number}" for number in range(100, 1000)], days=2) < 2 * small


def test_an_old_record_is_listed_bit_by_bit_and_searched_whole_meanwhile(browse, monkeypatch):
    monkeypatch.setattr(search, "BLOCKS_AT_A_TIME", 4)
    write("needle", *["hay"] * 20, "needle")

    for lists in [4, 8, 12]:
        index()
        assert WordList.objects.count() == lists
        assert [len(ids) for ids in found("needle")] == [2, 2]
    write(*["hay"] * 3, "needle")
    assert len(browse.get("/audit/events/?q=needle").context["rows"]) == 3


def test_more_matches_than_are_gathered_at_once_are_all_found(monkeypatch):
    monkeypatch.setattr(search, "MOST_MATCHES", 3)
    write(*["needle"] * 3, *["hay"] * 20)
    index()

    assert [len(ids) for ids in found("needle")] == [3, 3]


def test_erasure_takes_the_words_out():
    write("hay", "Rumpelstiltskin", *["hay"] * 8)
    index()
    assert "rumpelstiltskin" in stored_words()

    erasing.erase_payloads(Event.objects.filter(payload__text__contains="Rumpel"), cause="person")
    assert "rumpelstiltskin" not in stored_words()
    index()
    assert "rumpelstiltskin" not in stored_words()
    assert found("hay") == scanned("hay")
    audit("verify")


def test_words_erased_while_their_list_is_made_are_not_stored(monkeypatch):
    write(*["Rumpelstiltskin"] * 4)
    words = search.words

    def erase_meanwhile(texts):
        erasing.erase_payloads(Event.objects.all(), cause="person")
        return words(texts)

    monkeypatch.setattr(search, "words", erase_meanwhile)
    index()
    assert "rumpelstiltskin" not in stored_words()


def test_a_list_that_hides_an_event_fails_verification():
    write("hay", "hay", "needle", "hay", "hay")
    index()
    row = WordList.objects.filter(words__contains="needle").first()
    row.words = row.words.replace(" needle", "")
    row.save()

    assert f"The search index is wrong about block {row.pk}." in failure()


@pytest.fixture
def short_searches(monkeypatch):
    monkeypatch.setattr(paging, "SEARCHED_BLOCKS", 2)
    monkeypatch.setattr(paging, "SEARCHED_ROWS", {CallSummary: 5, Event: 5})


@pytest.mark.parametrize("path", ["/audit/", "/audit/events/"])
def test_a_search_that_stops_short_says_so_and_goes_on_without_a_gap(browse, short_searches, path):
    write(*["red hat", "hat red", "red hat"] * 6, *["hat red"] * 5)
    index()
    response = browse.get(path, {"q": "red hat"})
    assert "There may be older matches" in response.text
    assert "Nothing matches" not in response.text

    seen = []
    while older := response.context["page"].older:
        response = browse.get(path, {"q": "red hat", "before": older.pk})
        seen += response.context["page"].rows
    assert len(seen) == 12
    assert "There may be older matches" not in response.text
    assert browse.get(path, {"q": "red hat", "whole": 1}).context["page"].rows == seen


@pytest.mark.parametrize("model", [CallSummary, Event])
def test_a_page_of_a_search_for_common_words_does_bounded_work(short_searches, monkeypatch, model):
    monkeypatch.setattr(search, "BLOCK", 50)

    def work_after(more):
        write(*["hat red"] * more)
        index()
        return work_besides_lists(lambda: paging.page(model.objects.all(), {}, "red hat"))

    assert work_after(80) * 2 > work_after(720)
