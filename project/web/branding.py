"""The team's colour and logo. Served from here, because pages may load nothing from elsewhere."""

import mimetypes

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

briefly_cached = cache_control(public=True, max_age=300)


@require_safe
@briefly_cached
def stylesheet(request: HttpRequest) -> HttpResponse:
    if not settings.SAYSO_COLOUR:
        raise Http404
    # Every shade is derived from this one, at a lightness that keeps text legible.
    rule = f"@layer tokens {{ :root {{ --accent: {settings.SAYSO_COLOUR}; }} }}\n"
    return HttpResponse(rule, content_type="text/css")


@require_safe
@briefly_cached
def logo(request: HttpRequest) -> HttpResponse:
    if not settings.SAYSO_LOGO:
        raise Http404
    content_type = mimetypes.guess_type(settings.SAYSO_LOGO)[0]
    return HttpResponse(settings.SAYSO_LOGO.read_bytes(), content_type=content_type)
