"""Answering a request that no view could: in JSON for a program, and in words for a person."""

import json
import logging
import sys
from http import HTTPStatus

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views import defaults

from project.core import disk
from project.core.database import OUTAGE
from project.core.middleware import Handler, as_middleware

logger = logging.getLogger(__name__)

DISK_FULL = gettext_lazy(
    "The server's disk is full. What was saved before is safe. Try again once there is room."
)
# For the errors that Django makes by itself.
API_ERRORS = {
    400: ("bad_request", gettext_lazy("The request could not be read, or names the wrong host.")),
    403: ("forbidden", gettext_lazy("That is not allowed.")),
    404: ("not_found", gettext_lazy("Not found.")),
    405: ("method_not_allowed", gettext_lazy("This address does not take that method.")),
    500: ("server_error", gettext_lazy("Something went wrong on our side.")),
}
PROBES = {"/healthz", "/readyz", "/metrics"}


@as_middleware
def middleware(get_response: Handler, request: HttpRequest) -> HttpResponse:
    if request.path in PROBES:
        # A prober knows the process only by its address, and these answers name no host.
        request.META["HTTP_HOST"] = "localhost"
        # Looking up a session would fail just when the answer matters.
        request.COOKIES = {}
    response = get_response(request)
    status, is_page = response.status_code, "text/html" in response.get("Content-Type", "")
    if status >= 400 and is_page and _is_api(request):
        code, detail = API_ERRORS.get(status) or ("refused", HTTPStatus(status).phrase)
        response.content = json.dumps({"code": code, "detail": str(detail)})
        response["Content-Type"] = "application/json"
        response["Content-Length"] = len(response.content)
    return response


def in_plain_text(why: str, status: int) -> HttpResponse:
    """A refusal for a page's script, which shows the words as they are."""
    return HttpResponse(why, content_type="text/plain; charset=utf-8", status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, TooManyFilesSent):
        most = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        return _too_large(request, _("An upload may have %(most)s files.") % {"most": most})
    if isinstance(exception, RequestDataTooBig):
        return too_many_bytes(request, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    # Django takes a session that it could not save for a bad request.
    return (
        disk_full(request) if disk.was_full(exception) else defaults.bad_request(request, exception)
    )


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if disk.was_full(error):
        return disk_full(request)
    if isinstance(error, OUTAGE):
        detail = _("The database is not answering. Try again in a moment.")
        return _answer(request, 503, "unavailable", _("Not available just now"), detail)
    # Django screens an id that is too large, but not in a list of them, as the admin's forms have.
    if isinstance(error, OverflowError) and "SQLite" in str(error):
        return defaults.bad_request(request, error)
    return defaults.server_error(request)


def disk_full(request: HttpRequest) -> HttpResponse:
    logger.error("The disk is full.")
    return _answer(
        request, 507, "disk_full", _("There is no room to save anything"), str(DISK_FULL)
    )


def too_many_bytes(request: HttpRequest, most: int) -> HttpResponse:
    logger.info("A request of over %d bytes was refused.", most)
    detail = _("That is too large: a request may have %(most)s bytes.") % {"most": most}
    return _too_large(request, detail)


def _too_large(request: HttpRequest, detail: str) -> HttpResponse:
    return _answer(request, 413, "too_large", _("That is too much at once"), detail)


def _answer(
    request: HttpRequest, status: int, code: str, heading: str, detail: str
) -> HttpResponse:
    if _is_api(request):
        return JsonResponse({"code": code, "detail": detail}, status=status)
    if "HX-Request" in request.headers:
        return in_plain_text(detail, status)
    # Without the request, whose user would have to be read from the database.
    page = render_to_string("failure.html", {"heading": heading, "detail": detail})
    return HttpResponse(page, status=status)


def _is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/") or request.path == "/mcp"
