"""The models that settings name, one instance of each for the process."""

import math
import sys
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import cache
from queue import SimpleQueue

from django.conf import settings
from django.core.cache import cache as shared_cache

from assistant import providers
from assistant.providers import errors
from assistant.providers.base import (
    BYTES_PER_TOKEN,
    Provider,
    ProviderError,
    ProviderSetupError,
    Reply,
    Request,
    Status,
)
from project.runtime import live

STATUS_KEY = "model-status"


@cache
def provider(name: str) -> Provider:
    return providers.load(name)


def names() -> list[str]:
    """Each once, the main one first."""
    named = [settings.SAYSO_MODEL, settings.SAYSO_FALLBACK_MODEL, *settings.SAYSO_ASSISTANT_MODELS]
    return list(dict.fromkeys(filter(None, named)))


def start() -> None:
    provider(settings.SAYSO_MODEL).start(_report)
    for name in names()[1:]:
        provider(name).start(print_status)


def wait_until_ready(model: Provider) -> None:
    """For a command, which has nothing to do meanwhile."""
    statuses: SimpleQueue[Status] = SimpleQueue()
    model.start(statuses.put)
    while (latest := statuses.get()).state == "preparing":
        print_status(latest)
    if latest.state == "unavailable":
        raise ProviderSetupError(latest.message)


def complete(
    stream: Callable[[Request], Generator[str | Reply, None, None]],
    request: Request,
    *,
    seconds: float = math.inf,
) -> Reply:
    """One whole reply from a provider's or a meter's `stream`, for a caller that shows none."""
    deadline = time.monotonic() + seconds

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise ProviderError(errors.TIMED_OUT)

    with closing(stream(replace(request, on_activity=check_time))) as events:
        for event in events:
            if isinstance(event, Reply):
                return event
            check_time()
    raise errors.cut_off()


def is_preparing() -> bool:
    return provider(settings.SAYSO_MODEL).status.state == "preparing"


def status() -> Status:
    """The main model's status, as the latest worker to report on it saw it."""
    return Status(**shared_cache.get(STATUS_KEY, {"state": "ready"}))


def window_bytes(name: str) -> int:
    """Roughly how much text the model can be sent."""
    model = provider(name)
    return (model.context_window - model.max_output_tokens) * BYTES_PER_TOKEN


def max_message_characters(name: str) -> int:
    return min(settings.SAYSO_MAX_MESSAGE_CHARACTERS, window_bytes(name) // 4)


def max_result_bytes(name: str, *, sharing: int = 1) -> int:
    """The most for each of the results that go back together."""
    return min(settings.SAYSO_MAX_RESULT_BYTES, window_bytes(name) // 4 // sharing)


def _report(changed: Status) -> None:
    print_status(changed)
    shared_cache.set(STATUS_KEY, vars(changed), timeout=None)
    live.publish(live.EVERYONE, "model")


def print_status(changed: Status) -> None:
    if changed.message:
        percent = "" if changed.progress is None else f" ({changed.progress:.0%})"
        line = f"{changed.message}{percent}"
        if sys.stderr.isatty():
            # Clear the line, and let the next report of progress write over this one.
            sys.stderr.write(f"\x1b[K{line}" + ("\r" if percent else "\n"))
        else:
            sys.stderr.write(f"{line}\n")
