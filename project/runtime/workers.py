"""The background half of Sayso: Celery consumers and periodic jobs, as threads of one process."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from celery.concurrency.base import BasePool, apply_target
from celery.worker import WorkController
from django.conf import settings
from django.db import connections

from project.core import logs
from project.runtime import periodic
from project.runtime.celery import make_app
from project.runtime.pools import ACTIONS, MODEL, QUEUES, READS, pool

logger = logging.getLogger(__name__)


class Workers:
    def __init__(self, prepare: Callable[[], object]) -> None:
        self.prepare = prepare
        self.stopping = threading.Event()
        self.has_failed = False
        self.consumers = {queue: _consumer(queue) for queue in QUEUES}

    def run_during(self, main: Callable[[], object]) -> NoReturn:
        """Work until `main` returns or a signal stops it; then drain, and end the process."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            self._start()
            main()
        except KeyboardInterrupt:
            pass
        except Exception:
            logger.exception("Stopping after an error.")
            self.has_failed = True
        try:
            self._drain()
        finally:
            # Python would wait for every pool thread. What they leave undone, the sweep finds.
            sys.stdout.flush()
            os._exit(int(self.has_failed))

    def _start(self) -> None:
        self.prepare()
        for queue, consumer in self.consumers.items():
            self._keep_running(f"consumer of the {queue} queue", consumer.start)
        for name, job in periodic.jobs().items():
            self._keep_running(f"periodic job {name}", partial(self._repeat, name, job))

    def _keep_running(self, name: str, target: Callable[[], object]) -> None:
        """Run `target` in a thread. If it ever ends, so does the process, to be started anew."""

        def run() -> None:
            try:
                target()
            finally:
                if not self.stopping.is_set():
                    self.stopping.set()
                    self.has_failed = True
                    logger.critical("The %s has died, so this process is stopping.", name)
                    os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=run, name=name, daemon=True).start()

    def _repeat(self, name: str, job: periodic.Job) -> None:
        while not self.stopping.wait(job.seconds):
            logs.begin(task=name)
            try:
                job.run()
            except Exception:
                logger.exception("The periodic job %s failed.", name)
            finally:
                connections.close_all()

    def _drain(self) -> None:
        logger.info("Finishing the work in hand.")
        self.stopping.set()
        for queue in QUEUES:
            pool(queue).close()
        began = time.monotonic()
        # An effect cut short would be `unknown`, so it gets time for its facts and its run.
        pool(ACTIONS).wait_until_idle(2 * settings.SAYSO_TOOL_SECONDS)
        for queue in (MODEL, READS):
            pool(queue).wait_until_idle(settings.SAYSO_DRAIN_SECONDS - (time.monotonic() - began))


def _consumer(queue: str) -> Any:
    class QueuePool(BasePool):
        """Celery's own thread pool takes every message there is, however busy its threads."""

        body_can_be_buffer = True

        def on_apply(self, *args: Any, **options: Any) -> None:
            pool(queue).take(partial(apply_target, *args, **options))

    # An app of its own, because Celery keeps the choice of queues on the app.
    return WorkController(
        app=make_app(),
        queues=[queue],
        pool_cls=QueuePool,
        concurrency=pool(queue).size,
        use_eventloop=False,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
