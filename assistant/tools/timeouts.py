"""What this process knows of tools that hang, so that they fail fast and leave few threads."""

import math
import threading
import time
from collections import defaultdict
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from assistant.tools.tool import ToolError, UnfinishedError

IN_A_ROW = 5
REST_SECONDS = 30
MOST_LEFT_RUNNING = 64


@dataclass
class _History:
    in_a_row: int = 0
    rests_until: float = 0
    left_running: set[Future[Any]] = field(default_factory=set)


_tools: defaultdict[str, _History] = defaultdict(_History)
_lock = threading.Lock()


def check_lookup(tool: str) -> None:
    check_threads(tool)
    if (left := _tools[tool].rests_until - time.monotonic()) > 0:
        raise _unavailable(math.ceil(left))


def check_threads(tool: str) -> None:
    if len(_tools[tool].left_running) >= MOST_LEFT_RUNNING:
        raise _unavailable(REST_SECONDS)


def note(tool: str, attempt: Future[Any], *, timed_out: bool) -> None:
    with _lock:
        history = _tools[tool]
        history.in_a_row = history.in_a_row + 1 if timed_out else 0
        history.rests_until = time.monotonic() + REST_SECONDS if history.in_a_row >= IN_A_ROW else 0
    if timed_out:
        history.left_running.add(attempt)
        attempt.add_done_callback(history.left_running.discard)


def _unavailable(seconds: int) -> UnfinishedError:
    message = "This tool keeps timing out, so it was not tried. Try again shortly."
    return UnfinishedError(ToolError("unavailable", message, retry_after_seconds=seconds))
