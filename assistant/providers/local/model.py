"""The provider, which keeps a worker process alive and passes requests to it one at a time."""

import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import count
from queue import Empty, SimpleQueue

from assistant.providers.base import Provider, ProviderError, Reply, Request, Status, gettext_noop
from assistant.providers.local.interface import CONTEXT_WINDOW, MAX_OUTPUT_TOKENS
from assistant.providers.local.process import Event, WorkerProcess

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1
# A request that comes this long after a failed start makes another attempt.
RETRY_SECONDS = 30
CANNOT_RUN = gettext_noop(
    "The local model %(model)s cannot run here. %(reason)s To use a hosted model, "
    "set SAYSO_MODEL=anthropic:claude-sonnet-5-6 and ANTHROPIC_API_KEY."
)
NOT_STARTED = gettext_noop("Its process could not be started (%(cause)s).")
DIED = gettext_noop("Its process ended while loading, which often means too little memory.")
STARTING = gettext_noop("Starting %(model)s.")
RESTARTING = gettext_noop("%(model)s stopped, and is restarting.")


class LocalModel(Provider):
    context_window = CONTEXT_WINDOW
    max_output_tokens = MAX_OUTPUT_TOKENS

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self.status = Status.preparing(STARTING, model=model)
        self._on_status: Callable[[Status], None] = lambda status: None
        # Guards the status and the worker's life.
        self._changed = threading.Condition()
        self._supervisor: threading.Thread | None = None
        self._worker: WorkerProcess | None = None
        self._failed_at: float | None = None
        self._closed = False
        # Held by the one request that the worker is serving.
        self._turn = threading.Lock()
        self._numbers = count()
        self._inboxes: dict[int, SimpleQueue[Event]] = {}

    def start(self, on_status: Callable[[Status], None]) -> None:
        self._on_status = on_status
        if not self._launch():
            on_status(self.status)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self.status = Status("unavailable", "The local model has been shut down.")
            self._changed.notify_all()
            if self._worker:
                self._worker.kill()

    def stream(self, request: Request) -> Generator[str | Reply, None, None]:
        self._launch()
        while not self._turn.acquire(timeout=HEARTBEAT_SECONDS):
            yield ""
        try:
            number = next(self._numbers)
            inbox = self._inboxes[number] = SimpleQueue()
            while not (worker := self._ready_worker()):
                yield ""
            worker.submit(number, request)
            try:
                yield from self._relay(inbox, worker, request.timeout)
            finally:
                worker.cancel()
        finally:
            self._inboxes.clear()
            self._turn.release()

    def _relay(
        self, inbox: SimpleQueue[Event], worker: WorkerProcess, timeout: float
    ) -> Generator[str | Reply, None, None]:
        heard_at = time.monotonic()
        while True:
            try:
                event = inbox.get(timeout=HEARTBEAT_SECONDS)
            except Empty:
                if not worker.is_alive():
                    raise ProviderError(
                        gettext_noop("The local model stopped."), retryable=True
                    ) from None
                if time.monotonic() - heard_at > timeout:
                    raise ProviderError(
                        gettext_noop("The local model took too long to answer.")
                    ) from None
                yield ""
                continue
            if isinstance(event, ProviderError):
                raise event
            yield event
            if isinstance(event, Reply):
                return
            heard_at = time.monotonic()

    def _ready_worker(self) -> WorkerProcess | None:
        with self._changed:
            self._changed.wait_for(lambda: self.status.state != "preparing", HEARTBEAT_SECONDS)
            if self.status.state == "unavailable":
                raise ProviderError(self.status.message)
            return self._worker if self.status.state == "ready" else None

    def _launch(self) -> bool:
        """Start the supervisor if it is time to, and say whether it was."""
        with self._changed:
            retry = self._failed_at and time.monotonic() - self._failed_at > RETRY_SECONDS
            if self._closed or (self._supervisor and not retry):
                return False
            self._failed_at = None
            self.status = Status.preparing(STARTING, model=self.model)
            self._supervisor = threading.Thread(
                target=self._supervise, name="local-model", daemon=True
            )
            self._supervisor.start()
            return True

    def _supervise(self) -> None:
        try:
            while (reason := self._run_worker()) is None:
                self._report(Status.preparing(RESTARTING, model=self.model))
        except OSError as error:
            reason = Status.unavailable(NOT_STARTED, cause=str(error))
        self._failed_at = time.monotonic()
        self._report(Status.unavailable(CANNOT_RUN, model=self.model, reason=reason))

    def _run_worker(self) -> Status | None:
        """Follow one worker to its end. Return why not to start another, if there is a reason."""
        with self._changed:
            if self._closed:
                return Status.unavailable("It has been shut down.")
            worker = self._worker = WorkerProcess(self.model)
        with closing(worker):
            for message in worker.messages():
                match message:
                    case Status(state="unavailable"):
                        return message
                    case Status():
                        self._report(message)
                    case (number, event) if inbox := self._inboxes.get(number):
                        inbox.put(event)
            if not self._closed:
                logger.warning("The local model's process ended: %s", worker.last_words())
        if self.status.state == "ready":
            return None
        return Status.unavailable(DIED)

    def _report(self, status: Status) -> None:
        with self._changed:
            if self._closed:
                return
            self.status = status
            self._changed.notify_all()
        try:
            self._on_status(status)
        except Exception:
            # The supervisor also carries every reply, so it must outlive a faulty listener.
            logger.exception("Could not report the local model's status")
