"""The one place where a tool's code runs: arguments are checked, and time is bounded."""

import logging
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import nullcontext
from contextvars import copy_context
from typing import Any, TypeVar

from django.conf import settings
from django.db import connections, transaction
from pydantic_core import from_json

from assistant.providers.schemas import without_stray_nulls
from assistant.tools import timeouts
from assistant.tools.database_cutoff import Revocable
from assistant.tools.returned import as_result
from assistant.tools.tool import (
    ArgumentsError,
    Context,
    Effect,
    Json,
    Kind,
    Tool,
    ToolError,
    UnfinishedError,
)
from project.accounts.models import User
from project.core.database import BORROWS_BRIEFLY, release_connection, through_an_outage
from project.core.text import canonical
from project.web import localisation

logger = logging.getLogger(__name__)

T = TypeVar("T")


def parse_arguments(text: str) -> Json:
    if len(text.encode()) > settings.SAYSO_MAX_ARGUMENT_BYTES:
        raise ToolError(
            "limit_reached", f"Arguments may take {settings.SAYSO_MAX_ARGUMENT_BYTES} bytes."
        )
    try:
        # Some models write nothing at all for a tool that takes nothing.
        arguments = from_json(text.strip() or "{}", allow_inf_nan=False)
    except ValueError as error:
        raise ArgumentsError({"": f"They are not valid JSON: {error}."}) from None
    if not isinstance(arguments, dict):
        raise ArgumentsError({"": "They must be a JSON object."})
    _check_values(arguments, levels=settings.SAYSO_MAX_ARGUMENT_DEPTH)
    return arguments


def validate(tool: Tool, arguments: Json) -> Json:
    """The arguments exactly as they would run."""
    # Models often write null for what they leave out. In a write it may mean "clear this",
    # so there the model is told that it cannot be, and nothing else is done in its place.
    if tool.kind == Kind.READ:
        arguments = without_stray_nulls(arguments, tool.parameters)
    validated = guarded(tool, lambda: tool.validate(arguments))
    revalidate(tool, validated)
    return validated


def revalidate(tool: Tool, arguments: Json) -> None:
    """Validate stored arguments again. That may refuse them; it never changes them."""
    if canonical(guarded(tool, lambda: tool.validate(arguments))) != canonical(arguments):
        raise ArgumentsError({"": "The tool would not run them as they stand."})


def facts(tool: Tool, context: Context, arguments: Json) -> Json:
    if not tool.has_facts:
        return {}

    def gather() -> Json:
        tool.fetch(context, arguments)
        # Facts in our own database lock their rows, which takes a transaction.
        with transaction.atomic() if tool.effect == Effect.DATABASE else nullcontext():
            return tool.facts(context, arguments)

    return look_up(tool, context.user, gather)


def run(tool: Tool, context: Context, arguments: Json) -> Json:
    """The tool's result as a JSON object."""
    return as_result(tool, tool.run(context, arguments))


def look_up(tool: Tool, user: User, work: Callable[[], T]) -> T:
    """`within_deadline`, for work that has no effect and so may be tried again."""
    timeouts.check_lookup(tool.name, user.pk)
    return within_deadline(tool, user, lambda: through_an_outage(work))


def within_deadline(tool: Tool, user: User, work: Callable[[], T]) -> T:
    """Do `work`, raising only `ToolError` or `UnfinishedError`.

    A thread cannot be killed, so work that overruns is left to end by itself.
    """
    outcome: Future[T] = Future()
    # Only such a tool is run inside a transaction. Any other may still store a late result.
    database = Revocable()
    access = database.granted() if tool.effect == Effect.DATABASE else nullcontext()
    asked_a_model, seconds = threading.Event(), settings.SAYSO_TOOL_SECONDS

    def attempt() -> None:
        BORROWS_BRIEFLY.set(True)
        timeouts.ASKED_A_MODEL.set(asked_a_model)
        try:
            # Whoever is looking, a tool gives the same facts, or their digest would differ.
            with localisation.using(), access:
                outcome.set_result(work())
        except ToolError as error:
            outcome.set_exception(error)
        except Exception as error:
            outcome.set_exception(UnfinishedError(_crashed(tool, error)))
        finally:
            connections.close_all()

    release_connection()
    threading.Thread(target=copy_context().run, args=(attempt,), daemon=True).start()
    timed_out = not wait([outcome], timeout=seconds).done
    if timed_out and asked_a_model.is_set() and tool.effect != Effect.DATABASE:
        timed_out = not wait([outcome], timeout=settings.SAYSO_TURN_SECONDS).done
        seconds += settings.SAYSO_TURN_SECONDS
    timeouts.note(tool.name, user.pk, outcome, timed_out=timed_out)
    if timed_out:
        database.revoke()
        raise UnfinishedError(ToolError("timeout", f"The tool took over {seconds:g} seconds."))
    return outcome.result()


def guarded(tool: Tool, work: Callable[[], T]) -> T:
    """Run a quick piece of the tool's code in this thread, raising only `ToolError`."""
    try:
        with localisation.using():
            return work()
    except ToolError:
        raise
    except Exception as error:
        raise _crashed(tool, error) from None


def _crashed(tool: Tool, error: Exception) -> ToolError:
    # Without the exception's message, which may quote an argument or a secret.
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("The tool %s raised %s:\n%s", tool.name, type(error).__name__, frames)
    return ToolError("tool_error", "The tool failed unexpectedly.")


def _check_values(value: Any, *, levels: int) -> None:
    if isinstance(value, dict | list):
        if levels == 0:
            depth = settings.SAYSO_MAX_ARGUMENT_DEPTH
            raise ToolError("limit_reached", f"Arguments may be nested {depth} levels deep.")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_values(item, levels=levels - 1)
    elif isinstance(value, str) and "\x00" in value:
        raise ArgumentsError({"": "They must not hold NUL characters."})
    elif value in (float("inf"), float("-inf")):
        raise ArgumentsError({"": "A number is too large."})
