"""Server-sent events that hold neither a thread nor a database connection.

Django keeps a request's thread until its response ends. So the view only authorises, and
names the topics; `with_live_streams` does the streaming once Django has finished.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, cast

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse

from project.runtime import live

Scope = Any
Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

# Browsers reconnect by themselves, and each connection is authorised anew.
LIFETIME_SECONDS = 120
KEEP_ALIVE_SECONDS = 20
MOST_FOR_A_PERSON = 20
CLOSE = "close"


def events(request: HttpRequest) -> HttpResponse:
    user = request.user
    if not user.is_authenticated:
        # This status tells a browser to stop reconnecting.
        return HttpResponse(status=204)
    topics = cast(ASGIRequest, request).scope["live_topics"]
    topics += [live.user_topic(user.pk), live.EVERYONE]
    if user.is_supervisor or user.is_auditor or user.is_staff or user.is_superuser:
        topics.append(live.SUPERVISORS)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return HttpResponse(content_type="text/event-stream", headers=headers)


def close_streams() -> None:
    """End this process's streams, which would otherwise hold up its exit."""
    live.deliver(live.EVERYONE, live.Hint(CLOSE, {}))


def with_live_streams(django: Application) -> Application:
    # By the person's own topic, which comes first. Only the event loop touches it.
    held: Counter[str] = Counter()

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        topics: list[str] = []
        start: dict[str, Any] = {}

        async def send_unless_streaming(message: Any) -> None:
            if not topics:
                await send(message)
            elif message["type"] == "http.response.start":
                headers = [h for h in message["headers"] if h[0].lower() != b"content-length"]
                start.update(message, headers=headers)

        await django({**scope, "live_topics": topics}, receive, send_unless_streaming)
        if not start:
            return
        person = topics[0]
        held[person] += 1
        try:
            # A hidden tab holds none, and a page that is refused keeps trying.
            if held[person] > MOST_FOR_A_PERSON:
                await send({**start, "status": 429})
            else:
                await send(start)
                await _stream_until_disconnect(topics, receive, send)
        finally:
            held[person] -= 1
            if not held[person]:
                del held[person]
        await send({"type": "http.response.body"})

    return application


async def _stream_until_disconnect(topics: list[str], receive: Receive, send: Send) -> None:
    tasks = [asyncio.ensure_future(receive()), asyncio.ensure_future(_stream(topics, send))]
    try:
        await asyncio.wait(tasks, timeout=LIFETIME_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()


async def _stream(topics: list[str], send: Send) -> None:
    with live.subscribe(topics) as inbox:
        # Sent once subscribed, so that nothing falls between the page's render and its stream.
        chunk = "retry: 1000\nevent: refresh\ndata: {}\n\n"
        while True:
            await send({"type": "http.response.body", "body": chunk.encode(), "more_body": True})
            chunk = ": keep-alive\n\n"
            with suppress(TimeoutError):
                async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                    event, data = await inbox.get()
                if event == CLOSE:
                    return
                chunk = f"event: {event}\ndata: {json.dumps(data)}\n\n"
