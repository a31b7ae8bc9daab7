import django
from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase

from project.operations.body_limits import with_body_limit
from project.web.streams import with_live_streams


class Handler(ASGIHandler):
    """Runs the middleware and the view in one go, in the request's thread.

    None of them is async, and Django would go back to the event loop between each few.
    """

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)


django.setup(set_prefix=False)
application = with_body_limit(with_live_streams(Handler()))
