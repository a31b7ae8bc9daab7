"""Refusing a body that is too large. Django would store all of it before any view could object."""

import logging
from collections.abc import Callable
from functools import partial
from importlib import import_module
from io import BytesIO
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib import auth
from django.core.handlers.asgi import ASGIRequest
from django.db import connections
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, ResolverMatch, resolve
from django.utils import translation

from project.accounts.entrance import credentials
from project.accounts.models import User
from project.accounts.tokens import find_token
from project.core.database import OUTAGE
from project.web import failures
from project.web.streams import Application, Receive, Scope, Send

logger = logging.getLogger(__name__)


def with_body_limit(application: Application) -> Application:
    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        declared = int(headers.get(b"content-length", 0))
        limit = settings.SAYSO_MAX_BODY_BYTES
        received = 0

        async def receive_within_limit() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            # Django then drops what it has, and answers nothing.
            return message if received <= limit else {"type": "http.disconnect"}

        try:
            if declared > limit or b"transfer-encoding" in headers:
                limit = await sync_to_async(_limit, thread_sensitive=False)(_head(scope))
            if not limit:
                # So that they are told to sign in, and not that their file is too large.
                return await application(scope, _without_body(receive), send)
            if declared <= limit:
                await application(scope, receive_within_limit, send)
        except (OSError, *OUTAGE):
            # Such as having no room for the body, which comes before Django handles any error.
            logger.exception("A request's body could not be taken in.")
            await _answer(scope, send, failures.server_error)
        else:
            if max(declared, received) > limit:
                await _answer(scope, send, partial(failures.too_many_bytes, most=limit))

    return limited


def _without_body(receive: Receive) -> Receive:
    unread = [{"type": "http.request"}]

    async def receive_nothing() -> Any:
        if unread:
            return unread.pop()
        while (message := await receive())["type"] == "http.request":
            pass
        return message

    return receive_nothing


def _limit(request: HttpRequest) -> int:
    """Nothing at all for a file from someone who is not signed in."""
    usual: int = settings.SAYSO_MAX_BODY_BYTES
    try:
        route = resolve(request.path_info)
    except Resolver404:
        return usual
    if route.url_name == "put_order":
        return int(settings.SAYSO_MAX_ORDER_BYTES)
    try:
        if route.url_name == "attach":
            # The usual room is for the form around the file.
            most: int = usual + settings.SAYSO_MAX_ATTACHMENT_MB * 2**20
            return most if _has_token(request) or _signed_in(request) else 0
        return max(usual, settings.SAYSO_MAX_UPLOAD_BYTES) if _may_upload(request, route) else usual
    finally:
        connections.close_all()


def _may_upload(request: HttpRequest, route: ResolverMatch) -> bool:
    is_import = route.view_name == "helpdesk:import"
    if not (is_import or route.app_name == "admin") or not (user := _signed_in(request)):
        return False
    return user.may("helpdesk.import_records") if is_import else user.is_staff


def _has_token(request: HttpRequest) -> bool:
    secret = request.headers.get("Authorization", "").partition(" ")[2]
    return bool(secret and find_token(secret))


def _signed_in(request: HttpRequest) -> User | None:
    if credentials.in_widget(request):
        request.session = credentials.session_of(request)
    else:
        key = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    user = auth.get_user(request)
    return user if isinstance(user, User) else None


def _head(scope: Scope) -> HttpRequest:
    return ASGIRequest(scope, BytesIO())


async def _answer(scope: Scope, send: Send, view: Callable[[HttpRequest], HttpResponse]) -> None:
    request = _head(scope)
    with translation.override(translation.get_language_from_request(request)):
        response = view(request)
    response["Content-Length"] = len(response.content)
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
