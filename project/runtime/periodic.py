"""Jobs that every worker repeats, so each must be safe to run twice at once.

An app registers its own in its `tasks` module.
"""

from collections.abc import Callable
from typing import NamedTuple

from django.utils.module_loading import autodiscover_modules


class Job(NamedTuple):
    seconds: float
    run: Callable[[], object]


_jobs: dict[str, Job] = {}


def every(seconds: float, run: Callable[[], object], *, name: str = "") -> None:
    _jobs[name or f"{run.__module__}.{run.__name__}"] = Job(seconds, run)


def jobs() -> dict[str, Job]:
    autodiscover_modules("tasks")
    return _jobs
