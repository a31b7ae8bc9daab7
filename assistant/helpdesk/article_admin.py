from typing import Any

from django.conf import settings
from django.contrib import admin
from django.db import transaction
from django.db.models import URLField
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from assistant.helpdesk.admin import Audited
from assistant.helpdesk.models import Article
from assistant.helpdesk.models.articles import ArticleQuerySet


class SiteFilter(admin.AllValuesFieldListFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # An article from no site would give a link with no words.
        self.lookup_choices = self.lookup_choices.exclude(site="")


class ArticleAdmin(Audited):
    list_display = ["title", "slug", "is_public"]
    list_filter = ["is_public", ("site", SiteFilter)]
    search_fields = ["title", "body"]
    fields = ["title", "slug", "body", "is_public", "url", "site"]
    readonly_fields = ["site"]
    prepopulated_fields = {"slug": ["title"]}
    formfield_overrides = {URLField: {"assume_scheme": "https"}}
    actions = ["make_public", "make_private"]

    @admin.action(description=_("Make public"), permissions=["change"])
    def make_public(self, request: HttpRequest, queryset: ArticleQuerySet) -> None:
        self._set_public(request, queryset, is_public=True)

    @admin.action(description=_("Keep for people who have signed in"), permissions=["change"])
    def make_private(self, request: HttpRequest, queryset: ArticleQuerySet) -> None:
        self._set_public(request, queryset, is_public=False)

    @transaction.atomic
    def _set_public(
        self, request: HttpRequest, queryset: ArticleQuerySet, *, is_public: bool
    ) -> None:
        for article in queryset.exclude(is_public=is_public).only("title"):
            self.log_change(request, article, "made public" if is_public else "made private")
        count = queryset.set_public(is_public)
        done = ngettext("%(count)s article was changed.", "%(count)s articles were changed.", count)
        self.message_user(request, done % {"count": count})

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Without the search index, which has a row for every word."""
        return [str(article) for article in objs], {_("articles"): len(objs)}, set(), []


if "articles" in settings.SAYSO_HELPDESK:
    admin.site.register(Article, ArticleAdmin)
