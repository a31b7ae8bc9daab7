"""Refusing an oversized request. Django would store all of it before any view could object."""

import json
import logging
from importlib import import_module
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib import auth
from django.db import connections
from django.http import HttpRequest, parse_cookie
from django.urls import reverse
from django.utils.translation import gettext as _

from project.live.stream import Application, Receive, Scope, Send

logger = logging.getLogger(__name__)


def with_body_limit(application: Application) -> Application:
    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        declared = int(headers.get(b"content-length", 0))
        limit = settings.SAYSO_MAX_BODY_BYTES
        may_be_large = declared > limit or b"transfer-encoding" in headers
        if may_be_large and scope["path"].startswith(reverse("admin:index")):
            is_staff = sync_to_async(_is_staff, thread_sensitive=False)
            if await is_staff(headers.get(b"cookie", b"").decode("latin-1")):
                limit = settings.SAYSO_MAX_UPLOAD_BYTES
        received = 0

        async def receive_within_limit() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            # Django then drops what it has, and answers nothing.
            return message if received <= limit else {"type": "http.disconnect"}

        if declared <= limit:
            await application(scope, receive_within_limit, send)
        if max(declared, received) > limit:
            await _refuse(send, limit)

    return limited


def _is_staff(cookies: str) -> bool:
    request = HttpRequest()
    key = parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    try:
        return auth.get_user(request).is_staff
    finally:
        connections.close_all()


async def _refuse(send: Send, limit: int) -> None:
    logger.info("A request of over %d bytes was refused.", limit)
    detail = _("That is too large: a request may have %(most)s bytes.") % {"most": limit}
    body = json.dumps({"code": "too_large", "detail": detail}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": body})
