"""The API's root: bearer tokens, one shape for errors, and each app's routes."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError

from project.accounts.bearer import BearerToken
from project.accounts.models import Scope
from project.core.errors import ActionError, InvalidError, LimitError, NotFoundError

# Each router or route names its scope. One that names none is closed.
api = NinjaAPI(
    title="Sayso",
    version="1",
    auth=BearerToken(None),
    urls_namespace="api",
    description="## Routes\n\nMake a token in the user menu, then choose Authorize.",
    # Deep links would put a link inside each route's button.
    docs=Swagger({"deepLinking": False}),
)
api.add_router("", "assistant.api.router")
api.add_router("", "approvals.api.router")
api.add_router("", "project.audit.api.router", auth=BearerToken(Scope.AUDIT))
if "tickets" in settings.SAYSO_HELPDESK:
    api.add_router("", "assistant.helpdesk.tickets_api.router")
if "refunds" in settings.SAYSO_HELPDESK:
    api.add_router("", "assistant.helpdesk.refunds_api.router")
if "orders" in settings.SAYSO_HELPDESK:
    api.add_router("", "assistant.helpdesk.orders_api.router")


@api.exception_handler(ActionError)
def refused(request: HttpRequest, error: ActionError) -> HttpResponse:
    body: dict[str, object] = {"code": error.code, "detail": error.message}
    if isinstance(error, InvalidError):
        body["fields"] = error.fields
    response = api.create_response(request, body, status=error.status)
    if isinstance(error, LimitError) and error.retry_after:
        response["Retry-After"] = error.retry_after
    return response


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    fields = {str(problem["loc"][-1]): problem["msg"] for problem in error.errors}
    return refused(request, InvalidError(_("The request is not valid."), fields=fields))


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Http404) -> HttpResponse:
    return refused(request, NotFoundError(_("Not found.")))


@api.exception_handler(HttpError)
def unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    code = "unauthenticated" if isinstance(error, AuthenticationError) else "bad_request"
    body = {"code": code, "detail": str(error)}
    return api.create_response(request, body, status=error.status_code)
