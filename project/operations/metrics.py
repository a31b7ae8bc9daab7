"""Prometheus metrics, read from the database: so any web process speaks for the whole site."""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, QuerySet, Sum
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from approvals.models import ApprovalRequest, WritePause
from assistant.models import Conversation, Spend, ToolCall
from assistant.models.calls import State
from assistant.tools.tool import Kind
from project.audit.models import Payload
from project.core import disk
from project.runtime import broker, pools
from project.web.localisation import site_today

RECENT = timedelta(minutes=5)
QUANTILES = [0.5, 0.95, 0.99]


@never_cache
def view(request: HttpRequest) -> HttpResponse:
    if not (token := settings.SAYSO_METRICS_TOKEN):
        return HttpResponseNotFound()
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(SiteCollector()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class SiteCollector(Collector):
    def collect(self) -> Iterator[Gauge]:
        yield from _approvals()
        yield from _work()
        yield from _models()
        yield from _spend()
        yield Gauge("sayso_disk_full", "Whether the database has no room.", disk.is_full())
        if settings.REDIS_URL:
            yield Gauge("sayso_redis_up", "Whether Redis answers this process.", broker.is_up())


def _approvals() -> Iterator[Gauge]:
    pending = ApprovalRequest.objects.filter(state=ApprovalRequest.State.PENDING)
    queue = pending.aggregate(depth=Count("*"), since=Min("created_at"))
    unknown = ToolCall.objects.filter(state=State.UNKNOWN).count()
    yield Gauge("sayso_requests_pending", "Requests that wait for a decision.", queue["depth"])
    yield Gauge("sayso_oldest_request_seconds", "The longest such wait.", _age(queue["since"]))
    yield Gauge("sayso_calls_unknown", "Calls that a person has yet to settle.", unknown)
    yield Gauge("sayso_writes_paused", "Whether writes are paused.", WritePause.objects.exists())


def _work() -> Iterator[Gauge]:
    depth = Gauge("sayso_work_due", "Work that waits for a worker.", labels=["queue"])
    wait = Gauge("sayso_oldest_work_seconds", "The longest such wait.", labels=["queue"])
    queues: dict[str, QuerySet[Any]] = {
        pools.MODEL: Conversation.objects.all(),
        pools.READS: ToolCall.objects.filter(kind=Kind.READ),
        pools.ACTIONS: ToolCall.objects.filter(kind=Kind.WRITE),
    }
    for queue, rows in queues.items():
        due = rows.filter(due_at__lte=Now()).aggregate(depth=Count("*"), since=Min("due_at"))
        depth.add_metric([queue], due["depth"])
        wait.add_metric([queue], _age(due["since"]))
    yield from (depth, wait)


def _models() -> Iterator[Gauge]:
    seconds, failures = defaultdict[str, list[float]](list), defaultdict[str, int](int)
    recent = Payload.objects.filter(
        event__kind="model.requested", event__at__gte=timezone.now() - RECENT
    )
    for payload in recent.only("text").iterator():
        if model := payload.data.get("model"):
            seconds[model].append(payload.data["seconds"])
            failures[model] += "error" in payload.data

    made = Gauge("sayso_model_requests", "In the last five minutes.", labels=["model"])
    failed = Gauge("sayso_model_failures", "In the last five minutes.", labels=["model"])
    latency = Gauge("sayso_model_seconds", "How long those took.", labels=["model", "quantile"])
    for model, times in seconds.items():
        times.sort()
        made.add_metric([model], len(times))
        failed.add_metric([model], failures[model])
        for quantile in QUANTILES:
            latency.add_metric([model, str(quantile)], times[math.ceil(quantile * len(times)) - 1])
    yield from (made, failed, latency)


def _spend() -> Iterator[Gauge]:
    charged = Spend.objects.filter(day=site_today()).exclude(held_until__gt=timezone.now())
    today = charged.aggregate(usd=Sum("usd", default=0), tokens=Sum("tokens", default=0))
    yield Gauge("sayso_spend_today_usd", "Model spend since midnight.", float(today["usd"]))
    yield Gauge("sayso_unpriced_tokens_today", "Of models with no known price.", today["tokens"])


def _age(since: datetime | None) -> float:
    return max(0, (timezone.now() - since).total_seconds()) if since else 0
