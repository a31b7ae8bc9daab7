"""Turns whatever went wrong with a hosted model into a `ProviderError`."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from assistant.providers.base import (
    ContextOverflowError,
    ProviderError,
    ReplayRefusedError,
    gettext_noop,
)

UNREACHABLE = gettext_noop("The model could not be reached.")
TIMED_OUT = gettext_noop("The model took too long to answer.")
BUSY = gettext_noop("The model is busy right now.")
BROKEN = gettext_noop("The model's service had a problem.")
CUT_OFF = gettext_noop("The model's reply was cut off.")
UNUSABLE = gettext_noop("The model's reply could not be used.")
DENIED = gettext_noop("The model's service did not accept this site's key.")
NO_CREDIT = gettext_noop("This site's account with the model's service is out of credit.")
NOT_FOUND = gettext_noop("The model's service does not know the chosen model.")
REJECTED = gettext_noop("The model's service did not accept the request.")
TOO_LONG = gettext_noop("This conversation is too long for the model.")

# Few of these failures have a code of their own, so the wording has to tell them apart.
OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) is too long|maximum prompt length"
    r"|input token count.*exceeds",
    re.IGNORECASE,
)
STALE_ITEMS = re.compile(
    r"bound to a different|encrypted[ _]content|thought[ _]signature|invalid .?signature"
    r"|thinking.? blocks?|of type 'reasoning'|required 'reasoning' item|item with id .* not found",
    re.IGNORECASE,
)
OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|billing_error|credit balance|spend_limit_reached", re.IGNORECASE
)

# An error inside a stream comes after the status line, and has only a name.
STATUS_BY_NAME = {
    "invalid_request_error": 400,
    "invalid_request": 400,
    "invalid_argument": 400,
    "invalid_prompt": 400,
    "invalid_encrypted_content": 400,
    "bio_policy": 400,
    "data_residency_mismatch": 400,
    "context_length_exceeded": 400,
    "misalignment_policy_violation": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "resource_exhausted": 429,
    "unavailable": 503,
    "overloaded_error": 529,
}


def cut_off() -> ProviderError:
    return ProviderError(CUT_OFF, detail="The stream ended before its last event.", retryable=True)


def unusable(detail: str) -> ProviderError:
    """The model's output is no good, but another attempt may be."""
    return ProviderError(UNUSABLE, detail=detail, retryable=True)


def from_exception(error: Exception) -> ProviderError:
    """Every SDK's errors carry the response, if there was one, and chain the transport's."""
    response = getattr(error, "response", None)
    body = getattr(error, "body", None)
    if response is not None and response.status_code != 200:
        return from_body(body or str(error), response.status_code, _retry_after(response.headers))
    if body is not None:
        return from_body(body)
    cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
    message = TIMED_OUT if isinstance(cause, httpx2.TimeoutException) else UNREACHABLE
    return ProviderError(message, detail=f"{type(cause).__name__}: {cause}", retryable=True)


def from_body(body: Any, status: int = 0, retry_after: float | None = None) -> ProviderError:
    """Classify an error's body. One that came inside a stream has no `status`."""
    if isinstance(body, dict):
        body = body.get("error") or body
    fields = body if isinstance(body, dict) else {"message": body}
    names = [str(fields[key]) for key in ("code", "type", "status") if fields.get(key)]
    if isinstance(details := fields.get("details"), dict) and "error_code" in details:
        names.append(str(details["error_code"]))
    text = " ".join([*names, str(fields.get("message", body))])
    # OpenRouter's own message is "Provider returned error".
    if isinstance(metadata := fields.get("metadata"), dict) and metadata.get("raw"):
        text += f": {metadata['raw']}"
    detail = f"HTTP {status}: {text}" if status else text
    status = status or _status_of(names)

    if status == 402 or OUT_OF_CREDIT.search(text):
        return ProviderError(NO_CREDIT, detail=detail)
    # Google answers a wrong key with 400.
    if status in (401, 403) or "API key not valid" in text:
        return ProviderError(DENIED, detail=detail)
    if "tool_use_failed" in names:
        return unusable(detail)
    if status == 413 or (status in (400, 422, 500) and OVERFLOW.search(text)):
        return ContextOverflowError(TOO_LONG, detail=detail)
    if status in (400, 404) and STALE_ITEMS.search(text):
        return ReplayRefusedError(REJECTED, detail=detail)
    if status in (408, 409, 429) or status >= 500:
        message = {408: TIMED_OUT, 429: BUSY, 503: BUSY, 529: BUSY}.get(status, BROKEN)
        return ProviderError(message, detail=detail, retryable=True, retry_after=retry_after)
    return ProviderError(NOT_FOUND if status == 404 else REJECTED, detail=detail)


def _status_of(names: list[str]) -> int:
    for name in names:
        if re.fullmatch(r"[45]\d\d", name):
            return int(name)
        if name in STATUS_BY_NAME:
            return STATUS_BY_NAME[name]
    return 500


def _retry_after(headers: httpx2.Headers) -> float | None:
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
        return float(value)
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
