"""The threads that do this process's background work: a pool for each queue."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from django.conf import settings
from django.db import connections

# Apart, so that neither slow models nor slow lookups hold up an approved action.
MODEL = "model"
ACTIONS = "actions"
READS = "reads"
QUEUES = (MODEL, READS, ACTIONS)
# So a tool gets three quarters of a pool at most, as a person gets half.
TOOL_OVER_FREE = 3
ANYBODY = "*"


class Pool:
    def __init__(self, name: str, size: int) -> None:
        self.size = size
        self._executor = ThreadPoolExecutor(size, thread_name_prefix=name)
        self._jobs: Counter[Hashable] = Counter()
        self._holders: Counter[Hashable] = Counter()
        self._changed = threading.Condition()
        self._is_draining = False

    def take(self, job: Callable[[], object]) -> None:
        """Start a job, and return only once there is a thread for another.

        The consumer fetches nothing meanwhile, so the queue's work is left to other workers.
        """
        with self._changed:
            if not self._is_draining:
                self._start(job, None)
            self._changed.wait_for(lambda: self._jobs.total() < self.size and not self._is_draining)

    def offer(self, job: Callable[[], object], key: Hashable) -> None:
        """Start a job unless it is here already, or there is no room.

        One may wait for a thread, so that a queue that never empties cannot starve the sweep.
        """
        with self._changed:
            if self._jobs.total() <= self.size and key not in self._jobs and not self._is_draining:
                self._start(job, key)

    def has_room(self, person: int, tool: str = "") -> bool:
        """Each may hold so many times what is still free, so some is always left for others."""
        free = self.size - self._holders[ANYBODY]
        return self._holders[person] < free and self._holders[tool] < TOOL_OVER_FREE * free

    @contextmanager
    def share(self, person: int, tool: str = "") -> Iterator[bool]:
        """Count the block against them both, if both have room. Says whether they had."""
        with self._changed:
            holders = filter(None, [ANYBODY, person, tool]) if self.has_room(person, tool) else ()
            taken = Counter[Hashable](holders)
            self._holders += taken
        try:
            yield bool(taken)
        finally:
            with self._changed:
                self._holders -= taken

    def close(self) -> None:
        with self._changed:
            self._is_draining = True

    def wait_until_idle(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._jobs, seconds)

    def _start(self, job: Callable[[], object], key: Hashable) -> None:
        self._jobs[key] += 1
        self._executor.submit(self._run, job, key)

    def _run(self, job: Callable[[], object], key: Hashable) -> None:
        try:
            job()
        finally:
            connections.close_all()
            with self._changed:
                self._jobs -= Counter([key])
                self._changed.notify_all()


@cache
def pool(queue: str) -> Pool:
    return Pool(
        queue, settings.SAYSO_MODEL_THREADS if queue == MODEL else settings.SAYSO_ACTION_THREADS
    )
