"""The background work, and the broker that wakes it."""

import ssl
from typing import Any

from pydantic import PositiveInt

from project.core.environment import Seconds, setting, url_setting

SAYSO_LEASE_SECONDS: float = setting("SAYSO_LEASE_SECONDS", Seconds, 30)
SAYSO_MODEL_THREADS: int = setting("SAYSO_MODEL_THREADS", PositiveInt, 100)
SAYSO_ACTION_THREADS: int = setting("SAYSO_ACTION_THREADS", PositiveInt, 32)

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
