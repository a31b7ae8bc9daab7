"""The loader, and the empty frame into which it brings the chat's own pages."""

import json
from pathlib import Path

from csp.decorators import csp_replace
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from project.accounts.entrance import credentials

LOADER = Path(__file__).with_name("loader.js").read_text()
# As in tokens.css.
DEFAULT_COLOUR = "#4f52d9"


@require_safe
@gzip_page
@cache_control(max_age=300)
def loader(request: HttpRequest) -> HttpResponse:
    if not settings.SAYSO_WIDGET_ORIGINS:
        raise Http404
    name = {"name": settings.SAYSO_NAME}
    site = {
        "origins": settings.SAYSO_WIDGET_ORIGINS,
        "colour": settings.SAYSO_COLOUR or DEFAULT_COLOUR,
        "lifetime": credentials.LIFETIME.total_seconds() * 1000,
        "language": get_language(),
        "label": _("Chat with %(name)s") % name,
        "unreadLabel": _("Chat with %(name)s: new message") % name,
    }
    script = f"{{\nconst site = {json.dumps(site)};\n{LOADER}}}\n"
    return HttpResponse(script, content_type="text/javascript; charset=utf-8")


@require_safe
@never_cache
def frame(request: HttpRequest) -> HttpResponse:
    """The only page that may be framed. It holds nothing of anyone's, and reads no cookie."""
    if (origin := request.GET.get("origin")) not in settings.SAYSO_WIDGET_ORIGINS:
        raise Http404

    @xframe_options_exempt
    @csp_replace({"frame-ancestors": settings.SAYSO_WIDGET_ORIGINS})
    def page(request: HttpRequest) -> HttpResponse:
        return render(request, "assistant/widget/frame.html", {"origin": origin})

    return page(request)  # type: ignore[return-value]


@require_safe
def sign_in(request: HttpRequest) -> HttpResponse:
    """By emailed code or, with no mail server, only through the team's own site."""
    if not credentials.in_widget(request):
        raise Http404
    if settings.SAYSO_SENDS_MAIL:
        return redirect(reverse("entrance:ask_for_code", query=request.GET))
    return render(request, "assistant/widget/sign_in.html")
