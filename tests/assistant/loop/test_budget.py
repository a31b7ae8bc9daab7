import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connections
from django.utils import timezone
from pydantic import Json

from assistant import tasks
from assistant.chat import actions
from assistant.loop import budget, generation
from assistant.models import Spend
from assistant.providers.base import ModelTurn, Request, Usage, UserTurn
from project.audit.models import Event
from project.core.environment import setting
from project.core.errors import LimitError
from project.settings.prices import ModelName, Prices
from tests.support.driving import Chat, together
from tests.support.model_server import call, fail, say
from tests.support.servers import wait_for

MODEL = "openai-chat:test-model"
REQUEST = Request("", [UserTurn("Hi")])


@pytest.fixture
def priced(settings):
    """A dollar for a thousand tokens written, and a tenth of that for a thousand read."""
    settings.SAYSO_PRICES = {MODEL: {"input": Decimal(100), "output": Decimal(1000)}}


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(generation, "FIRST_BACKOFF_SECONDS", 0)


def requests_recorded():
    return [e.payload.data for e in Event.objects.filter(kind="model.requested").order_by("pk")]


def advance(chat):
    try:
        tasks.advance(str(chat.conversation.pk))
    finally:
        connections.close_all()


def test_cached_tokens_are_charged_at_their_own_rates(settings):
    rates = {"input": 10, "output": 50, "cache_read": 1, "cache_write": 20}
    settings.SAYSO_PRICES = {MODEL: {kind: Decimal(rate) for kind, rate in rates.items()}}
    usage = Usage(1_000_000, 100_000, cache_read_tokens=600_000, cache_write_tokens=300_000)
    assert budget.cost(MODEL, usage) == Decimal(1) + 5 + Decimal("0.6") + 6


def test_a_cache_rate_that_is_left_out_is_the_input_rate(priced):
    assert budget.cost(MODEL, Usage(1000, 0, 600, 300)) == Decimal("0.1")


def test_a_known_model_costs_less_when_its_prompt_was_cached():
    model = "anthropic:claude-sonnet-5-6"
    assert 0 < budget.cost(model, Usage(1000, 10, 900)) < budget.cost(model, Usage(1000, 10))


def test_a_price_of_ones_own_wins_over_the_known_one(settings):
    model = "anthropic:claude-sonnet-5-6"
    settings.SAYSO_PRICES = {model: {"input": Decimal(1), "output": Decimal(2)}}
    assert budget.cost(model, Usage(1_000_000, 1_000_000)) == 3


def test_more_cached_tokens_than_prompt_tokens_are_still_priced(priced):
    assert budget.cost(MODEL, Usage(100, 0, cache_read_tokens=1000)) == Decimal("0.1")


@pytest.mark.parametrize(
    "text",
    [
        "cheap",
        '{"a:b": {"input": 1}}',
        '{"a:b": {"input": 1, "output": -1}}',
        '{"a:b": {"input": 1, "output": 1, "cached": 1}}',
        '{"no-provider": {"input": 1, "output": 1}}',
    ],
)
def test_prices_that_could_be_misread_stop_the_start(monkeypatch, text):
    monkeypatch.setenv("SAYSO_PRICES", text)
    with pytest.raises(SystemExit, match="SAYSO_PRICES"):
        setting("SAYSO_PRICES", Json[dict[ModelName, Prices]], {})


def test_prices_are_read_exactly(monkeypatch):
    monkeypatch.setenv("SAYSO_PRICES", '{"a:b": {"input": 0.1, "output": 2}}')
    prices = setting("SAYSO_PRICES", Json[dict[ModelName, Prices]], {})
    assert prices == {"a:b": {"input": Decimal("0.1"), "output": 2}}


def test_a_person_who_has_spent_their_budget_is_told_so_and_others_go_on(
    priced, chat, customer2, model
):
    chat.ask("One", say("Dear.").using(0, 5000))
    chat.ask("Two")
    assert chat.shown == ["One", "Dear.", "Two", chat.shown[-1]]
    assert "today's limit" in chat.shown[-1]
    assert Event.objects.filter(kind="limit.reached").count() == 1
    assert [spend.usd for spend in Spend.objects.all()] == [5]

    other = Chat(customer2, model)
    other.ask("Three", say("Fine."))
    assert other.shown[-1] == "Fine."


def test_the_site_has_a_budget_of_its_own(priced, settings, chat, customer2, model):
    settings.SAYSO_SITE_DAILY_USD = Decimal(2)
    chat.ask("One", say("Dear.").using(0, 2000))
    other = Chat(customer2, model)
    other.ask("Two")
    assert "The assistant has reached its limit" in other.shown[-1]
    assert len(model.requests) == 1


@pytest.mark.parametrize("limit", ["SAYSO_USER_DAILY_TOKENS", "SAYSO_SITE_DAILY_TOKENS"])
def test_a_model_with_no_known_price_is_held_to_tokens(settings, chat, model, limit):
    setattr(settings, limit, 1000)
    chat.ask("One", say("Fine.").using(900, 99))
    chat.ask("Two", say("Fine.").using(1, 0))
    chat.ask("Three")
    assert chat.notices == ["limit"]
    assert len(model.requests) == 2


def test_yesterdays_spend_does_not_count(priced, chat, customer):
    Spend.objects.create(user=customer, day=timezone.localdate() - timedelta(days=1), usd=99)
    chat.ask("Hi", say("Fine."))
    assert chat.shown[-1] == "Fine."


def test_a_spent_budget_says_when_to_come_back(priced, customer, model):
    Spend.objects.create(user=customer, day=timezone.localdate(), usd=5)
    with pytest.raises(LimitError) as refusal:
        budget.Meter(customer, MODEL, REQUEST)
    then = timezone.localtime() + timedelta(seconds=refusal.value.retry_after)
    assert (then.date(), then.hour) == (timezone.localdate() + timedelta(days=1), 0)


@pytest.mark.parametrize(("limit", "answered"), [(5, 3), (100, 8)])
def test_parallel_requests_spend_no_more_than_they_would_one_by_one(
    priced, settings, customer, model, limit, answered
):
    settings.SAYSO_USER_DAILY_USD = Decimal(limit)
    model.responder = lambda seen: say("Dear.").using(0, 2000).delayed(0.05)
    chats = [Chat(customer, model) for _ in range(8)]
    for chat in chats:
        chat.send("Hi")
    assert together(*[lambda chat=chat: advance(chat) for chat in chats]) == [None] * 8

    assert len(model.requests) == answered
    assert sorted(chat.notices for chat in chats) == [[]] * answered + [["limit"]] * (8 - answered)
    assert Spend.objects.get().usd == 2 * answered


@pytest.fixture
def small_limit(model, monkeypatch):
    monkeypatch.setattr(generation.language_models.provider(MODEL), "max_output_tokens", 1000)


def test_a_model_that_reasons_without_end_passes_the_budget_by_one_request_at_most(
    small_limit, settings, customer, model
):
    settings.SAYSO_USER_DAILY_TOKENS = 10_000
    endless = call("look_up", key="a").thinking("word " * 3000).using(100, 3000)
    model.responder = lambda seen: endless.delayed(0.05)
    chats = [Chat(customer, model) for _ in range(8)]
    for chat in chats:
        chat.send("Hi")
    assert together(*[lambda chat=chat: advance(chat) for chat in chats]) == [None] * 8

    made = requests_recorded()
    assert {(r["stop"], r["output_tokens"], r["estimated"]) for r in made} == {
        ("truncated", 1001, True)
    }
    assert 10_000 <= Spend.objects.get().tokens < 10_000 + made[0]["input_tokens"] + 1001
    assert not any(chat.calls for chat in chats)


def test_reasoning_before_a_stream_broke_is_charged(chat):
    chat.ask("Hi", say("").thinking(" word" * 500).cut(), say("Fine."))
    assert requests_recorded()[0]["output_tokens"] == 500


@pytest.mark.parametrize("turn", [UserTurn("語" * 3000), ModelTurn("Hi", items="7" * 9000)])
def test_a_request_holds_the_most_that_its_prompt_could_cost(settings, customer, model, turn):
    rates = {"input": Decimal(100), "output": Decimal(0), "cache_write": Decimal(200)}
    settings.SAYSO_PRICES = {MODEL: rates}
    # Its 9,000 bytes are rounded up to 9,216.
    assert budget.Meter(customer, MODEL, Request("", [turn])).hold.usd == Decimal("1.8432")


def test_a_request_whose_worker_died_counts_in_full(priced, customer, model):
    budget.Meter(customer, MODEL, REQUEST)
    with pytest.raises(budget.BudgetHeldError):
        budget.Meter(customer, MODEL, REQUEST)
    Spend.objects.update(held_until=timezone.now())
    with pytest.raises(LimitError, match="today's limit"):
        budget.Meter(customer, MODEL, REQUEST)


def test_a_broken_stream_is_charged_an_estimate_and_a_refused_request_nothing(priced, chat):
    chat.ask("Hi", fail(503), say("word " * 60).cut(), say("Fine.").using(10, 1))
    refused, broken, whole = requests_recorded()
    assert (Decimal(refused["usd"]), refused["estimated"]) == (0, False)
    assert (broken["output_tokens"], broken["estimated"]) == (100, True)
    assert broken["input_tokens"] > 100
    assert (whole["input_tokens"], whole["estimated"]) == (10, False)
    assert Spend.objects.get().usd == Decimal(broken["usd"]) + Decimal(whole["usd"])


def test_a_server_that_reports_no_usage_is_not_free(chat):
    chat.ask("Hi", say("Fine.").using(0, 0))
    assert Spend.objects.get().tokens > 100


def test_a_stream_that_the_user_stops_is_charged_an_estimate(priced, chat, customer, model):
    model.script(say("Never").only_comments())
    chat.send("Hi")
    with ThreadPoolExecutor() as worker:
        step = worker.submit(advance, chat)
        wait_for(lambda: model.requests)
        actions.stop(chat.conversation, actor=customer)
        step.result(30)
    [stopped] = requests_recorded()
    assert stopped["estimated"]
    assert Spend.objects.get().usd == Decimal(stopped["usd"]) > 0


@pytest.mark.parametrize(
    "name", ["anthropic:claude-sonnet-5-6", "openai:gpt-6-sol", MODEL, "gemini:gemini-3.5-flash"]
)
def test_a_stream_of_nothing_but_comments_meets_the_turns_deadline(settings, chat, model, name):
    settings.SAYSO_MODEL, settings.SAYSO_TURN_SECONDS = name, 1
    generation.language_models.provider(name)
    # Without the deadline, this ends the stream and the test fails rather than hangs.
    rescue = threading.Timer(20, model.reset)
    rescue.start()
    chat.ask("Hi", say("Never").only_comments())
    assert rescue.is_alive()
    rescue.cancel()
    assert chat.notices == ["limit"]
    assert chat.state == "idle"
