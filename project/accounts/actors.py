"""Whose doing a change is, for the models' signals, which are given no actor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.http import HttpRequest, HttpResponse

from project.accounts.models import User
from project.core.middleware import Handler, as_middleware

# A function, because the API learns who is asking only after the middleware has run.
_find_actor: ContextVar[Callable[[], object]] = ContextVar("find_actor", default=lambda: None)


@contextmanager
def acting(find_actor: Callable[[], object]) -> Iterator[None]:
    token = _find_actor.set(find_actor)
    try:
        yield
    finally:
        _find_actor.reset(token)


@as_middleware
def actor_middleware(get_response: Handler, request: HttpRequest) -> HttpResponse:
    with acting(lambda: request.user):
        return get_response(request)


def current_actor() -> User | None:
    actor = _find_actor.get()()
    return actor if isinstance(actor, User) else None
