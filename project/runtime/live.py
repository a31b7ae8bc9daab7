"""Telling open pages that something changed.

A hint is never the truth: a page that gets one asks its view again, and it does
the same whenever it connects. So a lost one costs nothing but a moment.
"""

import asyncio
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import redis
import redis.asyncio
from django.conf import settings
from django.dispatch import receiver

from project.core.changes import once_on_commit
from project.runtime import broker
from project.signals import erasing_person

logger = logging.getLogger(__name__)

EVERYONE = "everyone"
SUPERVISORS = "supervisors"
POLL_SECONDS = 3


class Hint(NamedTuple):
    event: str
    data: dict[str, str | int]


class Subscriber(NamedTuple):
    loop: asyncio.AbstractEventLoop
    inbox: asyncio.Queue[Hint]


REFRESH = Hint("refresh", {})

_subscribers: dict[str, set[Subscriber]] = {}


def user_topic(user_id: int) -> str:
    return f"user:{user_id}"


def publish(topic: str, event: str, **data: str | int) -> None:
    if not settings.REDIS_URL:
        deliver(topic, Hint(event, data))
        return
    broker.unless_down(
        lambda: broker.client().publish(_channel(), json.dumps([topic, event, data]))
    )


@receiver(broker.recovered)
def _make_up_for_lost_hints(**kwargs: object) -> None:
    publish(EVERYONE, "refresh")


def publish_on_commit(topic: str, event: str, **data: str) -> None:
    once_on_commit(_publish_pairs, topic, event, *data.items())


def _publish_pairs(topic: str, event: str, *data: tuple[str, str]) -> None:
    publish(topic, event, **dict(data))


@receiver(erasing_person)
def _take_erased_words_off_pages(**kwargs: object) -> None:
    publish_on_commit(EVERYONE, "refresh")


@contextmanager
def subscribe(topics: Sequence[str]) -> Iterator[asyncio.Queue[Hint]]:
    subscriber = Subscriber(asyncio.get_running_loop(), asyncio.Queue(maxsize=256))
    for topic in topics:
        _subscribers.setdefault(topic, set()).add(subscriber)
    try:
        yield subscriber.inbox
    finally:
        for topic in topics:
            _subscribers[topic].discard(subscriber)
            if not _subscribers[topic]:
                del _subscribers[topic]


async def relay_from_redis(url: str) -> None:
    """Pass on what any process publishes, over one connection for this whole process."""
    while True:
        try:
            await _relay(redis.asyncio.Redis.from_url(url, **settings.REDIS_TIMEOUTS))
        except (redis.RedisError, OSError) as error:
            logger.warning("Pages are polling until Redis is back: %s", str(error))
            await asyncio.sleep(POLL_SECONDS)
            deliver(EVERYONE, REFRESH)


async def _relay(client: redis.asyncio.Redis) -> None:
    async with client, client.pubsub() as pubsub:
        await pubsub.subscribe(_channel())
        is_answer_owed = True
        while True:
            item = await pubsub.get_message(timeout=POLL_SECONDS)
            if item is None and is_answer_owed:
                raise redis.TimeoutError("Redis has gone silent.")
            if is_answer_owed := item is None:
                await pubsub.ping()
            elif item["type"] == "subscribe":
                deliver(EVERYONE, REFRESH)
            elif item["type"] == "message":
                topic, event, data = json.loads(item["data"])
                deliver(topic, Hint(event, data))


def deliver(topic: str, hint: Hint) -> None:
    for loop, inbox in tuple(_subscribers.get(topic, ())):
        loop.call_soon_threadsafe(_put, inbox, hint)


def _channel() -> str:
    # Channels ignore database numbers, so two sites on one Redis would get each other's drafts.
    return f"sayso:live:{broker.client().get_connection_kwargs().get('db', 0)}"


def _put(inbox: asyncio.Queue[Hint], hint: Hint) -> None:
    if inbox.full():
        # A reader this far behind starts afresh.
        while not inbox.empty():
            inbox.get_nowait()
        hint = REFRESH
    inbox.put_nowait(hint)
