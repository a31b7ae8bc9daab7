"""What the loader asks from the team's own pages. Nothing else answers another origin."""

from collections.abc import Callable
from functools import wraps

from django.conf import settings
from django.contrib import auth
from django.db.models import F, Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.utils.cache import patch_vary_headers
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from assistant.chat import listing
from project.accounts.entrance import admission, credentials, links, visitors
from project.accounts.models import User
from project.core.errors import ActionError
from project.runtime import live
from project.web.streams import CLOSE

# A credential with less than this left is replaced, so that it does not end in mid-chat.
RENEWAL_SECONDS = 3600

View = Callable[[HttpRequest], HttpResponse]


def for_the_loader(view: View) -> View:
    @csrf_exempt
    @wraps(view)
    def answer(request: HttpRequest) -> HttpResponse:
        if (origin := request.headers.get("Origin", "")) not in settings.SAYSO_WIDGET_ORIGINS:
            raise Http404
        if request.method == "OPTIONS":
            response = HttpResponse(status=204)
            response["Access-Control-Allow-Headers"] = credentials.HEADER
            response["Access-Control-Max-Age"] = 7200
        elif credentials.in_widget(request):
            response = view(request)
        else:
            raise Http404
        response["Access-Control-Allow-Origin"] = origin
        response["Access-Control-Expose-Headers"] = credentials.HEADER
        patch_vary_headers(response, ["Origin"])
        return response

    return answer


@for_the_loader
@require_POST
def identify(request: HttpRequest) -> HttpResponse:
    """A site may call this on every page: the same person keeps their credential."""
    if not settings.SAYSO_LINK_SECRET:
        return JsonResponse({"detail": "SAYSO_LINK_SECRET is not set."}, status=404)
    token, user = request.POST.get("token", ""), request.user
    is_same = isinstance(user, User) and links.names(token, user)
    if is_same and request.session.get_expiry_age() > RENEWAL_SECONDS:
        return _news(request)
    if user.is_authenticated and not is_same:
        _revoke(request)
    try:
        account = links.redeem(token)
    except ActionError as error:
        return JsonResponse({"detail": error.message}, status=error.status)
    # Django keeps the key of a session that is already this person's.
    request.session.cycle_key()
    admission.sign_in(request, account)
    return _news(request)


@for_the_loader
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    _revoke(request)
    return _news(request)


@for_the_loader
@require_safe
def news(request: HttpRequest) -> HttpResponse:
    return _news(request)


def _revoke(request: HttpRequest) -> None:
    holder = request.user.pk or request.session.get(visitors.STRANGER)
    auth.logout(request)
    if holder:
        # Their streams in other browsers connect again.
        live.publish(live.user_topic(holder), CLOSE)


def _news(request: HttpRequest) -> HttpResponse:
    """Whether there is any conversation to follow, and the latest that is unread."""
    if not isinstance(request.user, User):
        return JsonResponse({"follows": False, "unread": None})
    rows = listing.conversations(request.user)
    is_unread = Q(seen_at=None) | Q(seen_at__lt=F("updated_at"))
    unread = rows.filter(is_unread).values_list("pk", flat=True).first()
    page = unread and reverse("assistant:conversation", args=[unread])
    return JsonResponse({"follows": request.user.conversations.exists(), "unread": page})
