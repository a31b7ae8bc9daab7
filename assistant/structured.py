"""For a tool's author: ask the model for a validated object."""

import threading
import time
from collections.abc import Generator
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from django.conf import settings
from django.db import transaction
from pydantic import BaseModel, ValidationError

from assistant.loop import budget
from assistant.loop.draft import SILENCE_SECONDS
from assistant.models import Entry, ToolCall
from assistant.profiles import language_models
from assistant.profiles.access import assistant_of
from assistant.providers.base import ProviderError, Reply, Request, Stop, Turn, UserTurn
from assistant.tools import timeouts
from assistant.tools.tool import Context, Kind, ToolError
from project.audit.record import record
from project.core.errors import LimitError

Shape = TypeVar("Shape", bound=BaseModel)

MAX_TRIES = 2
STOPPED = "The user stopped the answer before the text was read."
TOO_SLOW = "The model ran out of time to read the text. Try again, or with a shorter text."


def extract(context: Context, shape: type[Shape], *, instructions: str, text: str) -> Shape:
    """Have the conversation's model read `text` into `shape`, or raise `ToolError`.

    The model is given no tools, so nothing in the text can make it act.
    """
    assistant = assistant_of(context.conversation_id)
    model = assistant.model_name if assistant else settings.SAYSO_MODEL
    # A slow model is not a tool that hangs, so it gets as long as it has for a turn.
    timeouts.ASKED_A_MODEL.get(threading.Event()).set()
    deadline = time.monotonic() + settings.SAYSO_TURN_SECONDS
    turns: list[Turn] = [UserTurn(text)]
    for _ in range(MAX_TRIES):
        seconds = max(deadline - time.monotonic(), 0.1)
        schema = shape.model_json_schema()
        request = Request(instructions, turns, output_schema=schema, timeout=seconds)
        reply = _ask(context, model, request)
        if reply.stop != Stop.DONE or not reply.turn.text.strip():
            break
        try:
            return shape.model_validate_json(reply.turn.text)
        except ValidationError as error:
            problems = error.json(include_url=False, include_input=False, include_context=False)
            turns = [*turns, reply.turn, UserTurn(f"That is not valid. Mend it: {problems}")]
    raise ToolError("unreadable", "The text could not be read into the form that is needed.")


def _ask(context: Context, model: str, request: Request) -> Reply:
    try:
        meter = budget.Meter(context.user, model, request)
    except LimitError as error:
        message = "The limit on model use has been reached."
        _record(context, "limit.reached", limit=error.limit)
        raise ToolError("limit_reached", message, retry_after_seconds=error.retry_after) from None
    started = time.monotonic()
    try:
        stream = partial(_until_stopped, context, meter)
        reply = language_models.complete(stream, request, seconds=request.timeout)
    except ProviderError as error:
        _charge(context, meter, started, error=str(error))
        if time.monotonic() - started >= request.timeout:
            raise ToolError("timeout", TOO_SLOW) from None
        raise ToolError("model_error", str(error)) from None
    _charge(context, meter, started, stop=reply.stop)
    return reply


def _until_stopped(
    context: Context, meter: budget.Meter, request: Request
) -> Generator[str | Reply, None, None]:
    """Stop ends a read's request, which may be holding the one local model."""
    step = ToolCall.objects.filter(pk=context.call_id, kind=Kind.READ).values("step")[:1]
    stops = Entry.objects.filter(
        conversation=context.conversation_id, position__gt=step, notice=Entry.Notice.STOPPED
    )
    looked_at = time.monotonic()
    with closing(meter.stream(request)) as events:
        for event in events:
            yield event
            if time.monotonic() - looked_at >= SILENCE_SECONDS:
                if stops.exists():
                    raise ProviderError(STOPPED)
                looked_at = time.monotonic()


def _charge(context: Context, meter: budget.Meter, started: float, **outcome: Any) -> None:
    details = {"model": meter.model, "seconds": round(time.monotonic() - started, 3), **outcome}
    with transaction.atomic(durable=True):
        _record(context, "model.requested", **details, **meter.settle())


def _record(context: Context, kind: str, **details: Any) -> None:
    place: Any = {"call_id": context.call_id, "conversation_id": context.conversation_id}
    record(kind, actor=None, subject=context.user, **place, **details)
