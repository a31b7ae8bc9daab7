"""A transaction that gathers its rows and its wake-ups, to send each kind together or once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import transaction

_thread = threading.local()


@dataclass(eq=False)
class _Gathered:
    """Kept among Django's callbacks, so that rolling back a savepoint drops it too."""

    write: Callable[[list[Any]], object]
    item: Any

    def __call__(self) -> None:
        pass


@dataclass
class _Once:
    function: Callable[..., object]
    arguments: tuple[Any, ...]

    def __call__(self) -> None:
        self.function(*self.arguments)


@contextmanager
def change() -> Iterator[None]:
    """A durable transaction, in which what is `gather`ed is written just before the commit."""
    with transaction.atomic(durable=True):
        _thread.is_gathering = True
        try:
            yield
        finally:
            _thread.is_gathering = False
        gathered = [callback for callback in _callbacks() if isinstance(callback, _Gathered)]
        for write in dict.fromkeys(one.write for one in gathered):
            write([one.item for one in gathered if one.write is write])


def gather(write: Callable[[list[Any]], object], item: Any) -> None:
    """Have `write` store the item: with its like in a `change`, and otherwise at once."""
    if getattr(_thread, "is_gathering", False):
        transaction.on_commit(_Gathered(write, item))
    else:
        write([item])


def once_on_commit(function: Callable[..., object], *arguments: Any) -> None:
    if (callback := _Once(function, arguments)) not in _callbacks():
        transaction.on_commit(callback)


def _callbacks() -> list[Any]:
    return [callback for _, callback, _ in transaction.get_connection().run_on_commit]
