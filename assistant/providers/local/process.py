"""The worker process, seen from its parent.

Loading a model holds the GIL throughout, and may run out of memory, so it stays out of the server.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe

from assistant.providers.base import ProviderError, Reply, Request, Status

Event = str | Reply | ProviderError

RUNTIME_DEFAULTS = {
    "RUST_LOG": "error",
    # Threads that wait by spinning for long starve each other when the cores are shared.
    "CANDLE_BARRIER_POOL_SPIN_LIMIT": "200",
    "OPENBLAS_NUM_THREADS": "1",
}


def _ignore(*arguments: object) -> None:
    pass


class WorkerProcess:
    def __init__(self, model: str) -> None:
        self._connection, theirs = Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (it lives until `close`)
        worker = [sys.executable, "-P", "-m", "assistant.providers.local.worker"]
        with theirs:
            self._process = subprocess.Popen(  # noqa: S603 (no shell, and our own module)
                [*worker, str(theirs.fileno()), model],
                pass_fds=[theirs.fileno()],
                # Never written to: the worker ends when this pipe closes, however we end.
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
                env={**RUNTIME_DEFAULTS, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                # Out of the terminal's reach, so that Ctrl-C is the server's alone.
                start_new_session=True,
            )

    def submit(self, number: int, request: Request) -> None:
        # A callback cannot cross to another process, and only hosted models call these.
        self._send((number, replace(request, on_activity=_ignore, on_output=_ignore)))

    def cancel(self) -> None:
        self._send(None)

    def messages(self) -> Iterator[Status | tuple[int, Event]]:
        """Statuses, and events with their request's number, until the process ends."""
        with suppress(EOFError, OSError):
            while True:
                yield self._connection.recv()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def last_words(self) -> str:
        self.kill()
        self._output.seek(0)
        output = self._output.read()[-2000:].decode(errors="replace")
        return f"exit status {self._process.returncode}\n{output}".strip()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        with self._process, self._output, self._connection:
            self.kill()

    def _send(self, message: tuple[int, Request] | None) -> None:
        # The caller finds out about a dead worker while waiting for its answer.
        with suppress(OSError):
            self._connection.send(message)
