"""The web server behind `serve` and `demo`."""

import asyncio
import signal
import socket
import sys
from contextlib import suppress
from functools import partial

import uvicorn
from django.conf import settings
from django.core.management import CommandError

from assistant.profiles import language_models
from project.operations.startup import calm_the_collector
from project.runtime import live
from project.runtime.workers import Workers
from project.web import streams

OPEN_FILES = 65_536


class Server(uvicorn.Server):
    async def main_loop(self) -> None:
        url = settings.REDIS_URL
        relay = asyncio.create_task(live.relay_from_redis(url)) if url else None
        await super().main_loop()
        streams.close_streams()
        if relay:
            relay.cancel()


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error}. Try another port.") from None


def serve(listener: socket.socket, *, with_workers: bool) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        "project.asgi:application",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        # Django reads them, and only when settings say that there is a proxy.
        proxy_headers=False,
        # Longer than a proxy keeps its idle connections, so it never reuses a closed one.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    config.load()
    calm_the_collector()
    _allow_more_sockets()
    run = partial(Server(config).run, sockets=[listener])
    if with_workers:
        Workers(prepare=language_models.start).run_during(run)
    # Uvicorn raises the signal again once it has stopped, which would look like a crash.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        run()


def _allow_more_sockets() -> None:
    """Each open page holds one, and the usual limit is 1,024."""
    if sys.platform == "win32":
        return
    import resource

    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(now, min(most, OPEN_FILES)), most))
