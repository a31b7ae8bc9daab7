"""Static files, compressed as they are served: there is no build step that could do it."""

import gzip
from functools import lru_cache
from typing import Any

from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers
from servestatic.middleware import ServeStaticMiddleware  # type: ignore[import-untyped]

from project.core.middleware import Handler

TEXT = (".css", ".js", ".svg")

_compress = lru_cache(maxsize=256)(gzip.compress)


def middleware(get_response: Handler) -> Handler:
    """ServeStatic is async, so other requests pass it by rather than change threads twice."""
    files = async_to_sync(_Files(sync_to_async(get_response)))
    return lambda request: (files if _is_static(request) else get_response)(request)


def _is_static(request: HttpRequest) -> bool:
    return request.path.startswith(settings.STATIC_URL)


class _Files(ServeStaticMiddleware):  # type: ignore[misc]
    @staticmethod
    async def aserve(static_file: Any, request: HttpRequest) -> Any:
        response: Any = await ServeStaticMiddleware.aserve(static_file, request)
        if not request.path.endswith(TEXT):
            return response
        patch_vary_headers(response, ["Accept-Encoding"])
        is_whole = request.method == "GET" and response.status_code == 200
        if not is_whole or "gzip" not in request.headers.get("Accept-Encoding", ""):
            return response
        body = _compress(b"".join([chunk async for chunk in response]))
        encoded = {"Content-Encoding": "gzip", "Content-Length": len(body)}
        return HttpResponse(body, headers={**response.headers, **encoded})
