"""What this process knows of tools that hang, so that they fail fast and leave few threads."""

import math
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from assistant.tools.tool import ToolError, UnfinishedError

UNAVAILABLE = "not_tried"
IN_A_ROW = 5
# It rests for everybody once it has timed out for this many. One person's own case may be at fault.
PEOPLE = 3
REST_SECONDS = 30
MOST_LEFT_RUNNING, MOST_LEFT_BY_ONE = 64, 16
# In a tool's thread. Once it is set, the tool has a turn's time on top of its own.
ASKED_A_MODEL: ContextVar[threading.Event] = ContextVar("asked_a_model")


@dataclass
class _History:
    # How often it has timed out for each person, since it last answered anybody.
    streak: Counter[int] = field(default_factory=Counter)
    rests_until: float = 0
    left_running: dict[Future[Any], int] = field(default_factory=dict)


_tools: defaultdict[str, _History] = defaultdict(_History)
_lock = threading.Lock()


def check_lookup(tool: str, person: int) -> None:
    check_threads(tool, person)
    with _lock:
        history = _tools[tool]
        is_for_all = len(history.streak) >= PEOPLE and history.streak.total() >= IN_A_ROW
        left = history.rests_until - time.monotonic()
        if left > 0 and (is_for_all or history.streak[person] >= IN_A_ROW):
            raise _unavailable(math.ceil(left))


def check_threads(tool: str, person: int) -> None:
    owners = list(_tools[tool].left_running.values())
    if len(owners) >= MOST_LEFT_RUNNING or owners.count(person) >= MOST_LEFT_BY_ONE:
        raise _unavailable(REST_SECONDS)


def note(tool: str, person: int, attempt: Future[Any], *, timed_out: bool) -> None:
    with _lock:
        history = _tools[tool]
        if not timed_out:
            history.streak.clear()
            return
        history.streak[person] += 1
        history.rests_until = time.monotonic() + REST_SECONDS
        history.left_running[attempt] = person
    attempt.add_done_callback(history.left_running.pop)


def _unavailable(seconds: int) -> UnfinishedError:
    message = "This tool keeps timing out, so it was not tried. Try again shortly."
    return UnfinishedError(ToolError(UNAVAILABLE, message, retry_after_seconds=seconds))
