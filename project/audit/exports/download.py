"""An export as an HTTP response."""

from collections.abc import AsyncIterator, Callable, Iterator

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from project.audit.exports.export import Export
from project.core.database import release_connection


def response(
    request: HttpRequest,
    export: Export,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> StreamingHttpResponse:
    pieces = export.stream(on_progress)
    headers = {
        "Content-Disposition": content_disposition_header(True, export.filename),
        "X-Total-Count": export.total,
        "X-Accel-Buffering": "no",
    }
    # Under ASGI, Django would gather the whole of a plain iterator in memory first.
    content = _one_by_one(pieces) if isinstance(request, ASGIRequest) else pieces
    return StreamingHttpResponse(content, content_type=export.content_type, headers=headers)


async def _one_by_one(pieces: Iterator[str]) -> AsyncIterator[str]:
    @sync_to_async
    def take() -> str | None:
        try:
            return next(pieces, None)
        finally:
            release_connection()

    while (piece := await take()) is not None:
        yield piece
