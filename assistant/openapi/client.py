"""Sending one request, once, and reading what comes back. No redirect is followed."""

import json
import math
import time
from contextlib import closing
from typing import Any

import httpx2
from django.conf import settings

from assistant.openapi.replies import Reply
from assistant.remote import tls
from assistant.remote.credentials import Mask
from assistant.remote.errors import UnansweredError, UnreachableError
from project.core.text import storable

MAX_REPLY_BYTES = 5 * 2**20


def send(request: httpx2.Request, mask: Mask) -> Reply:
    # Connecting ends well inside the tool's deadline, so that a failure there is certain.
    # The answer is awaited past it: a late one still settles an unknown outcome.
    seconds = settings.SAYSO_TOOL_SECONDS
    request.extensions["timeout"] = httpx2.Timeout(seconds * 2, connect=seconds / 2).as_dict()
    deadline = time.monotonic() + seconds * 2
    # A client for each call, so that no cookie passes from one person's to another's.
    with httpx2.Client(verify=tls.certificates()) as client:
        try:
            response = client.send(request, stream=True)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
            raise UnreachableError("No connection could be made to its address.") from None
        except httpx2.HTTPError:
            raise UnansweredError("The server's answer was lost.") from None
        with closing(response):
            data, is_whole = _read(response, deadline)
    wait = response.headers.get("Retry-After", "")
    return Reply(
        response.status_code,
        _content(data, response.encoding or "utf-8", is_whole, mask),
        is_whole,
        int(wait) if wait.isdecimal() and len(wait) < 8 else None,
    )


def _read(response: httpx2.Response, deadline: float) -> tuple[bytes, bool]:
    data = bytearray()
    try:
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                return bytes(data[:MAX_REPLY_BYTES]), False
    except httpx2.HTTPError:
        # Its status has already said what happened.
        return bytes(data), False
    return bytes(data), True


def _content(data: bytes, encoding: str, is_whole: bool, mask: Mask) -> Any:
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    if "\x00" in text:
        return f"({len(data)} bytes that are not text, left out)"
    if not is_whole:
        return mask.beginning(text)
    try:
        return mask(_storable(json.loads(text)))
    except (ValueError, RecursionError):
        return mask(text)


def _storable(value: Any) -> Any:
    match value:
        case str():
            return storable(value)
        case dict():
            return {storable(key): _storable(item) for key, item in value.items()}
        case list():
            return list(map(_storable, value))
        case float() if not math.isfinite(value):
            return None
    return value
