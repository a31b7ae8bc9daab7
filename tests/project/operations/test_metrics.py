from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from approvals.models import ApprovalRequest
from assistant.loop import generation
from tests.support.driving import Chat, approve
from tests.support.model_server import call, fail, say

TOKEN = "a-token-for-the-scraper"
MODEL = "openai-chat:test-model"


@pytest.fixture
def scrape(client, settings, people):
    settings.SAYSO_METRICS_TOKEN = TOKEN

    def samples():
        response = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
        return {
            (sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(response.text)
            for sample in family.samples
        }

    return samples


@pytest.mark.parametrize("header", ["", "Bearer ", "Bearer wrong", TOKEN, "Bearer \xe9"])
def test_metrics_need_the_token(client, settings, header):
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 404
    settings.SAYSO_METRICS_TOKEN = TOKEN
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 401


def test_an_unused_site_reads_zero_throughout(scrape):
    assert set(scrape().values()) == {0}


def test_the_queue_unknown_calls_and_waiting_work_are_counted(
    scrape, chat, customer2, supervisor, model, world
):
    world.after = lambda: 1 / 0
    approve(chat.propose(call("post_letter", to="Ann")), supervisor)
    chat.propose(call("post_letter", to="Bob"))
    ApprovalRequest.objects.update(created_at=timezone.now() - timedelta(hours=1))
    Chat(customer2, model).send("Is anyone there?")

    metrics = scrape()
    assert metrics["sayso_requests_pending",] == 1
    assert 3600 <= metrics["sayso_oldest_request_seconds",] < 7200
    assert metrics["sayso_calls_unknown",] == 1
    assert (metrics["sayso_work_due", "model"], metrics["sayso_work_due", "actions"]) == (1, 0)


def test_model_requests_are_counted_timed_and_priced(scrape, chat, settings, monkeypatch):
    monkeypatch.setattr(generation, "FIRST_BACKOFF_SECONDS", 0)
    settings.SAYSO_PRICES = {MODEL: {"input": Decimal(0), "output": Decimal(1000)}}
    chat.ask("Hi", fail(503), say("Hello.").using(1, 250).delayed(0.2))

    metrics = scrape()
    assert metrics["sayso_model_requests", MODEL] == 2
    assert metrics["sayso_model_failures", MODEL] == 1
    assert metrics["sayso_model_seconds", MODEL, "0.99"] >= 0.2
    assert metrics["sayso_spend_today_usd",] == 0.25
