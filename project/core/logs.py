"""Logs that can be followed from a request into the workers, and that hold no one's data.

An exception's message may quote a row or an argument, and a path may hold a secret link. So
logs have the exception's type and frames, and the route.
"""

import json
import logging
import re
import time
import traceback
import uuid
from contextvars import ContextVar
from datetime import UTC, datetime

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from project.core.masking import mask_text
from project.core.middleware import Handler, as_middleware

logger = logging.getLogger(__name__)

HEADER = "X-Request-ID"
PLAIN_ID = re.compile(r"[\w-]{8,64}", re.ASCII)

_context: ContextVar[dict[str, str]] = ContextVar("log_context")


def begin(given_id: str | None = None, **fields: str) -> None:
    """Mark the lines that follow as one piece of work's."""
    chosen = given_id if given_id and PLAIN_ID.fullmatch(given_id) else uuid.uuid4().hex
    _context.set({"correlation_id": chosen, **fields})


def correlation_id() -> str | None:
    return _context.get({}).get("correlation_id")


@as_middleware
def middleware(get_response: Handler, request: HttpRequest) -> HttpResponse:
    begin(request.headers.get(HEADER))
    started = time.monotonic()
    response = get_response(request)
    response[HEADER] = correlation_id() or ""
    fields = {"status": response.status_code, "seconds": round(time.monotonic() - started, 3)}
    logger.info("%s %s", request.method, _route(request), extra={"fields": fields})
    return response


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {_message(record)}"
        fields = _context.get({}) | getattr(record, "fields", {})
        pairs = "".join(f" {name}={value}" for name, value in fields.items())
        return "\n".join(filter(None, [line + pairs, _exception(record)]))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _message(record),
            "process": record.process,
            **_context.get({}),
            **getattr(record, "fields", {}),
        }
        if exception := _exception(record):
            line["exception"] = exception
        return json.dumps(line, default=str)


def _route(request: HttpRequest) -> str:
    return f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"


def _message(record: logging.LogRecord) -> str:
    if isinstance(request := getattr(record, "request", None), HttpRequest):
        return f"{request.method} {_route(request)} failed."
    if isinstance(record.msg, BaseException) and not settings.DEBUG:
        return type(record.msg).__name__
    return mask_text(record.getMessage())


def _exception(record: logging.LogRecord) -> str:
    error = record.exc_info[1] if record.exc_info else None
    if error and settings.DEBUG:
        return mask_text("".join(traceback.format_exception(error)))
    parts: dict[int, str] = {}
    while error and id(error) not in parts:
        frames = "".join(traceback.format_tb(error.__traceback__))
        name = f"{type(error).__module__}.{type(error).__qualname__}"
        parts[id(error)] = f"Traceback:\n{frames}{name}"
        error = error.__cause__
    return "\n\n".join(reversed(parts.values()))
