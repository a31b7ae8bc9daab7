from asgiref.sync import async_to_sync
from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from project.accounts.bearer import BearerToken
from project.accounts.models import Scope
from project.core.errors import ForbiddenError
from project.web import localisation

PASSED_ON = ("accept", "content-type", "mcp-")


# No cookie counts here, so there is no request to forge.
@csrf_exempt
@never_cache
@require_POST
@localisation.using()
def endpoint(request: HttpRequest) -> HttpResponse:
    # The SDK takes a second to load, which most processes never need to spend.
    from assistant.mcp.serving import server

    own = [f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS]
    if request.headers.get("Origin", own[0]) not in own:
        return JsonResponse({"code": "forbidden", "detail": "Not from that origin."}, status=403)
    try:
        user = BearerToken(Scope.MCP)(request)
    except ForbiddenError as error:
        return JsonResponse({"code": error.code, "detail": error.message}, status=error.status)
    if not user:
        refusal = {"code": "unauthenticated", "detail": "Send an API token as a bearer token."}
        return JsonResponse(refusal, status=401, headers={"WWW-Authenticate": "Bearer"})

    headers = {
        name: value
        for name, value in request.headers.items()
        if name.lower().startswith(PASSED_ON) and value.isascii()
    }
    answer = async_to_sync(server.answer)(user, headers, request.body)
    content_type = answer.headers.get("Content-Type")
    return HttpResponse(answer.content, status=answer.status_code, content_type=content_type)
