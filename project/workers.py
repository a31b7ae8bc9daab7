"""The background half of Sayso: Celery workers and periodic jobs, as threads of one process."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from celery.worker import WorkController
from django.conf import settings
from django.db import close_old_connections
from django.utils.module_loading import import_string

from assistant import language_models
from project.celery import make_app

logger = logging.getLogger(__name__)


class Workers:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        # A pool for each queue, so that slow models never hold up an approved action.
        self.model = _controller("model", settings.SAYSO_MODEL_THREADS)
        self.actions = _controller("actions", settings.SAYSO_ACTION_THREADS)

    def run_during(self, main: Callable[[], object]) -> NoReturn:
        """Work until `main` returns or a signal stops it; then drain, and end the process."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        language_models.start()
        _in_background(self.model.start)
        _in_background(self.actions.start)
        for path, seconds in settings.SAYSO_PERIODIC.items():
            _in_background(self._repeat, import_string(path), seconds)
        status = 0
        try:
            main()
        except KeyboardInterrupt:
            pass
        except Exception:
            logger.exception("Stopping after an error.")
            status = 1
        try:
            self._drain()
        finally:
            # Python would wait for every pool thread. What they leave undone, the sweep finds.
            sys.stdout.flush()
            os._exit(status)

    def _drain(self) -> None:
        self.stopping.set()
        model, actions = _in_background(self.model.stop), _in_background(self.actions.stop)
        model.join(settings.SAYSO_DRAIN_SECONDS)
        # An effect cut short would be `unknown`, so actions always get their full time.
        actions.join(settings.SAYSO_TOOL_SECONDS)

    def _repeat(self, job: Callable[[], None], seconds: float) -> None:
        while not self.stopping.wait(seconds):
            try:
                job()
            except Exception:
                logger.exception("The periodic job %s failed.", job.__name__)
            finally:
                close_old_connections()


def _in_background(target: Callable[..., object], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _controller(queue: str, threads: int) -> Any:
    # An app of its own, because Celery keeps the choice of queues on the app.
    return WorkController(
        app=make_app(),
        queues=[queue],
        pool_cls="threads",
        concurrency=threads,
        use_eventloop=False,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
