"""The page of a help article, to which answers link."""

from functools import lru_cache

import nh3
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from markdown_it import MarkdownIt

from assistant.helpdesk import search

# Unlike a model's reply, an article is trusted to name its links, and its lines are wrapped.
_parser = MarkdownIt("js-default")
# A relative link names a page of the article's own site, and here would lead nowhere.
_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"}, url_schemes={"http", "https", "mailto"}, url_relative="deny"
)


@require_safe
@never_cache
def article(request: HttpRequest, pk: int) -> HttpResponse:
    found = search.readable(request.user).filter(pk=pk).first()
    if found is None and not request.user.is_authenticated:
        return redirect_to_login(request.get_full_path())
    if found is None:
        raise Http404
    context = {"article": found, "text": _html(found.body)}
    return render(request, "assistant/helpdesk/article.html", context)


@lru_cache(maxsize=32)
def _html(body: str) -> SafeString:
    return mark_safe(_cleaner.clean(_parser.render(body)))  # noqa: S308 (sanitised)
