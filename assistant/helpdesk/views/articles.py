"""The page of a help article, to which answers link."""

import nh3
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import mark_safe
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from assistant.helpdesk import search
from project.web import markdown

# A relative link names a page of the article's own site, and here would lead nowhere.
_without_relative_links = nh3.Cleaner(url_relative="deny", link_rel="noopener noreferrer nofollow")


@require_safe
@never_cache
def article(request: HttpRequest, pk: int) -> HttpResponse:
    found = search.readable(request.user).filter(pk=pk).first()
    if found is None and not request.user.is_authenticated:
        return redirect_to_login(request.get_full_path())
    if found is None:
        raise Http404
    text = mark_safe(_without_relative_links.clean(markdown.render(found.body)))  # noqa: S308 (sanitised)
    return render(request, "assistant/helpdesk/article.html", {"article": found, "text": text})
