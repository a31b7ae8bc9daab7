"""Telling open pages that something changed.

A message is a hint, never the truth: a page that gets one asks its view again, and it does
the same whenever it connects. So a lost message costs nothing but a moment.
"""

import asyncio
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import redis
import redis.asyncio
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

EVERYONE = "everyone"
SUPERVISORS = "supervisors"
CHANNEL = "sayso:live"


class Message(NamedTuple):
    event: str
    data: dict[str, str]


class Subscriber(NamedTuple):
    loop: asyncio.AbstractEventLoop
    inbox: asyncio.Queue[Message]


_subscribers: dict[str, set[Subscriber]] = {}


def user_topic(user_id: int) -> str:
    return f"user:{user_id}"


def publish(topic: str, event: str, **data: str) -> None:
    if not settings.REDIS_URL:
        deliver(topic, Message(event, data))
        return
    try:
        _redis(settings.REDIS_URL).publish(CHANNEL, json.dumps([topic, event, data]))
    except redis.RedisError as error:
        logger.warning("A live update was not sent: %s", error)


def publish_on_commit(topic: str, event: str, **data: str) -> None:
    transaction.on_commit(lambda: publish(topic, event, **data))


@contextmanager
def subscribe(topics: Sequence[str]) -> Iterator[asyncio.Queue[Message]]:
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
            client = redis.asyncio.Redis.from_url(url, health_check_interval=15)
            async with client, client.pubsub() as pubsub:
                await pubsub.subscribe(CHANNEL)
                async for item in pubsub.listen():
                    if item["type"] == "subscribe":
                        deliver(EVERYONE, Message("refresh", {}))
                    else:
                        topic, event, data = json.loads(item["data"])
                        deliver(topic, Message(event, data))
        except redis.RedisError as error:
            logger.warning("Live updates are waiting for Redis: %s", error)
            await asyncio.sleep(1)


@cache
def _redis(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, socket_connect_timeout=1, socket_timeout=1)


def deliver(topic: str, message: Message) -> None:
    for loop, inbox in tuple(_subscribers.get(topic, ())):
        loop.call_soon_threadsafe(_put, inbox, message)


def _put(inbox: asyncio.Queue[Message], message: Message) -> None:
    if inbox.full():
        # A reader this far behind starts afresh.
        while not inbox.empty():
            inbox.get_nowait()
        message = Message("refresh", {})
    inbox.put_nowait(message)
