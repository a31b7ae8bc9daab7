"""Sending one request, once, and reading what comes back. No redirect is followed."""

import json
import math
import time
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from ssl import SSLContext
from typing import Any
from urllib.parse import quote

import httpx2
from django.conf import settings

from assistant.remote.errors import UnansweredError, UnreachableError
from assistant.tools import executor
from assistant.tools.tool import Json
from project.core.masking import MASK
from project.core.text import json_text, storable

REFUSALS = {400, 401, 402, 403, 404, 422, 429}
MESSAGES = ["message", "title", "detail", "error", "error_description", "errorMessages", "errors"]
LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class Reply:
    status: int
    # Its JSON or else its text, with no secret in it.
    content: Any
    # False if it was too long, or broke off.
    is_whole: bool
    retry_after_seconds: int | None

    @property
    def result(self) -> Json:
        if not self.is_whole:
            return {"truncated": executor.TRUNCATED, "text": self.content}
        if self.content in ("", None):
            return {"status": self.status}
        if isinstance(self.content, dict):
            return self.content
        return {"text" if isinstance(self.content, str) else "result": self.content}

    def only(self, paths: list[str]) -> Json:
        """The result with just these fields. What cannot be picked apart is left out."""
        if not self.is_whole:
            return {"status": self.status, "note": "The reply was too long, or broke off."}
        return replace(self, content=_picked(self.content, [p.split(".") for p in paths])).result

    @property
    def message(self) -> str:
        said = self.content
        if isinstance(said, dict):
            parts = [said[key] for key in MESSAGES if said.get(key)]
            said = " ".join(p if isinstance(p, str) else json_text(p) for p in parts) or said
        text = said if isinstance(said, str) else json_text(said)
        opening = f"The server answered {self.status}"
        return f"{opening}: {text.strip()[:LONGEST_MESSAGE]}" if text.strip() else f"{opening}."


def send(request: httpx2.Request, secrets: set[str]) -> Reply:
    # Connecting ends well inside the tool's deadline, so that a failure there is certain.
    # The answer is awaited past it: a late one still settles an unknown outcome.
    seconds = settings.SAYSO_TOOL_SECONDS
    request.extensions["timeout"] = httpx2.Timeout(seconds * 2, connect=seconds / 2).as_dict()
    deadline = time.monotonic() + seconds * 2
    # A client for each call, so that no cookie passes from one person's to another's.
    with httpx2.Client(verify=_certificates()) as client:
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
        _content(data, response.encoding or "utf-8", is_whole, secrets),
        is_whole,
        int(wait) if wait.isdecimal() and len(wait) < 8 else None,
    )


def _picked(value: Any, paths: list[list[str]]) -> Any:
    if [] in paths:
        return value
    if isinstance(value, list):
        return [_picked(entry, paths) for entry in value]
    if not isinstance(value, dict):
        return None
    below = {key: [rest for first, *rest in paths if first == key] for key in value}
    return {key: _picked(value[key], below[key]) for key in value if below[key]}


@cache
def _certificates() -> SSLContext:
    return httpx2.create_ssl_context()


def _read(response: httpx2.Response, deadline: float) -> tuple[bytes, bool]:
    data = bytearray()
    try:
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > settings.SAYSO_MAX_REPLY_BYTES or time.monotonic() > deadline:
                return bytes(data[: settings.SAYSO_MAX_REPLY_BYTES]), False
    except httpx2.HTTPError:
        # Its status has already said what happened.
        return bytes(data), False
    return bytes(data), True


def _content(data: bytes, encoding: str, is_whole: bool, secrets: set[str]) -> Any:
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    forms = {f for s in secrets for f in (s, quote(s, safe=""), s.replace("/", "\\/"))}
    spellings = sorted(forms, key=len, reverse=True)
    if "\x00" in text:
        return f"({len(data)} bytes that are not text, left out)"
    if not is_whole:
        # Less its end, which may be the first half of a secret.
        return _clean(text, spellings)[: -max(map(len, spellings), default=1)]
    try:
        return _clean(json.loads(text), spellings)
    except (ValueError, RecursionError):
        return _clean(text, spellings)


def _clean(value: Any, secrets: list[str]) -> Any:
    match value:
        case str():
            for secret in secrets:
                value = value.replace(secret, MASK)
            return storable(value)
        case dict():
            return {_clean(key, secrets): _clean(item, secrets) for key, item in value.items()}
        case list():
            return [_clean(item, secrets) for item in value]
        case float() if not math.isfinite(value):
            return None
    return MASK if str(value) in secrets else value
