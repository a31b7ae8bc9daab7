"""The worker process: prepare the model, then answer requests until the parent goes."""

import os
import signal
import sys
import traceback
from contextlib import closing
from importlib.util import find_spec
from multiprocessing.connection import Connection

from assistant.providers.base import ProviderError, Request, Status, gettext_noop
from assistant.providers.local.interface import Engine
from assistant.providers.local.stages import Dialogue
from assistant.providers.local.weights import CannotRunError


def main(descriptor: str, model: str) -> None:
    parent = Connection(int(descriptor))
    die_with_parent(parent)
    try:
        if not find_spec("mistralrs"):
            raise CannotRunError(
                gettext_noop(
                    "Its runtime, mistralrs, is not installed: "
                    "there are wheels for Linux on x86-64 and macOS on Apple silicon."
                )
            )
        from assistant.providers.local.runtime import Runtime

        engine = Runtime(model, parent.send)
    except CannotRunError as error:
        parent.send(error.status)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        parent.send(
            Status.unavailable(gettext_noop("It could not be loaded (%(cause)s)."), cause=cause)
        )
    else:
        parent.send(Status("ready", f"{model} is ready."))
        while True:
            if message := parent.recv():
                answer(parent, engine, *message)


def die_with_parent(parent: Connection) -> None:
    """Fork a watcher of our standard input. A thread would not run while the model loads."""
    worker = os.getpid()
    if os.fork() == 0:
        parent.close()
        sys.stdin.read()
        if os.getppid() == worker:
            os.kill(worker, signal.SIGKILL)
        os._exit(0)


def answer(parent: Connection, engine: Engine, number: int, request: Request) -> None:
    try:
        with closing(Dialogue(engine, request).respond()) as events:
            # Whatever the parent sends next, it has given up on this request.
            while not parent.poll() and (event := next(events, None)) is not None:
                parent.send((number, event))
    except ProviderError as error:
        parent.send((number, error))
    except Exception:
        failure = ProviderError(
            gettext_noop("The local model could not answer."), detail=traceback.format_exc()
        )
        parent.send((number, failure))


if __name__ == "__main__":
    main(*sys.argv[1:])
