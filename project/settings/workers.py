"""The background work, and the broker that wakes it."""

import ssl
from typing import Any

from pydantic import PositiveInt

from project.environment import Seconds, setting, url_setting
from project.settings.chat import SAYSO_HELPDESK, SAYSO_MCP_CONFIG

SAYSO_LEASE_SECONDS: float = setting("SAYSO_LEASE_SECONDS", Seconds, 30)
SAYSO_MODEL_THREADS: int = setting("SAYSO_MODEL_THREADS", PositiveInt, 100)
SAYSO_ACTION_THREADS: int = setting("SAYSO_ACTION_THREADS", PositiveInt, 32)

# Every worker process runs these, so none is special: dotted path → seconds between runs.
SAYSO_PERIODIC = {
    "assistant.tasks.sweep": 1,
    "approvals.deadlines.enforce": 5,
    "approvals.notifications.delivery.deliver_mail": 3,
    "approvals.notifications.delivery.deliver_to_slack": 3,
    "approvals.notifications.delivery.deliver_webhooks": 1,
    "assistant.audit.checkpoints.make_if_due": 15,
    "project.accounts.entrance.codes.send_due": 1,
    "project.accounts.entrance.codes.forget_old": 600,
    "project.accounts.sessions.forget_expired": 3600,
    "project.accounts.sso.lapse.close_streams": 5,
    "assistant.retention.apply": 900,
}
if SAYSO_MCP_CONFIG:
    SAYSO_PERIODIC["assistant.mcp.listing.refresh_due"] = 2
if SAYSO_HELPDESK:
    SAYSO_PERIODIC["assistant.helpdesk.tasks.sweep"] = 5
    SAYSO_PERIODIC["assistant.helpdesk.reply_mail.send_due"] = 2

REDIS_URL: str | None = url_setting("REDIS_URL", ["redis", "rediss"])
REDIS_TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 1, "socket_timeout": 2}
# Not in Redis, so that signing in, with its rate limits, outlasts an outage or a flush.
_cache = "db.DatabaseCache" if REDIS_URL else "locmem.LocMemCache"
CACHES = {
    "default": {
        "BACKEND": f"django.core.cache.backends.{_cache}",
        "LOCATION": "shared_cache",
        # A full cache forgets which accounts are locked.
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

# How long a stopping worker waits for model calls. Those that it leaves are made again.
SAYSO_DRAIN_SECONDS: float = setting("SAYSO_DRAIN_SECONDS", Seconds, 120 if REDIS_URL else 3)

CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
if CELERY_BROKER_URL.startswith("rediss:"):
    # Celery would otherwise accept any certificate, unlike our other Redis clients.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {**REDIS_TIMEOUTS, "socket_keepalive": True, "max_retries": 0, "ack_emulation": False}
    if REDIS_URL
    else {"polling_interval": 0.02}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CHANNEL_ERROR_RETRY = True
CELERY_TASK_IGNORE_RESULT = True
# A message is only a wake-up: the sweep makes up for a lost one, so no sender waits to retry.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_DEFAULT_QUEUE = "actions"
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
