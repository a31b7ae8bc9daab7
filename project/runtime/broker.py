"""Doing without Redis while it is away.

It carries only wake-ups and hints to pages, so nobody need wait for it: after one failure
nothing is sent until a thread in the background has reached it again.
"""

import logging
import threading
import time
from collections.abc import Callable
from functools import cache

import redis
from django.conf import settings
from django.dispatch import Signal
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)

PROBE_SECONDS = 1

# Sent when Redis answers again. Whatever was to be sent meanwhile is lost.
recovered = Signal()
_outage = threading.Lock()


def client() -> redis.Redis:
    return _client(settings.REDIS_URL)


def is_up() -> bool:
    try:
        return bool(client().ping())
    except redis.RedisError:
        return False


def unless_down(send: Callable[[], object]) -> None:
    if _outage.locked():
        return
    try:
        send()
    except (redis.RedisError, OperationalError) as error:
        if _outage.acquire(blocking=False):
            logger.warning("Going on without Redis: %s", str(error))
            threading.Thread(target=_await_recovery, daemon=True).start()


def _await_recovery() -> None:
    time.sleep(PROBE_SECONDS)
    while settings.REDIS_URL and not is_up():
        time.sleep(PROBE_SECONDS)
    _outage.release()
    logger.warning("Redis is back.")
    recovered.send(sender=None)


@cache
def _client(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, **settings.REDIS_TIMEOUTS)
