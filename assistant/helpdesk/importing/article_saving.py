"""Comparing a batch's articles with the stored ones and, unless it is a preview, writing them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assistant.helpdesk.importing import article_names
from assistant.helpdesk.importing.article_names import Known
from assistant.helpdesk.importing.batch import ArticleText, Batch, Tally, listed
from assistant.helpdesk.models import Article


@dataclass
class Changes:
    """The articles that each thing happens to, by slug."""

    written: list[str] = field(default_factory=list)
    made_public: list[str] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)


# An article's slug, its text, and the fields that say where it is from.
Placed = tuple[str, ArticleText, dict[str, str]]


def save(batch: Batch, tally: Tally, *, writes: bool) -> Changes:
    changes = Changes()
    if not (batch.articles or batch.withheld or batch.sites):
        return changes
    taken = set(Article.objects.values_list("slug", flat=True))
    placed = [*_files(batch, taken, changes), *_pages(batch, taken, changes)]
    batch.articles = {slug: text for slug, text, _origin in placed}
    for done, (slug, text, origin) in enumerate(sorted(placed, key=lambda each: each[0])):
        if done % 20 == 0:
            batch.progress(_("Saving") if writes else _("Comparing"), done, len(placed))
        stored = Article.objects.filter(slug=slug)
        before = stored.values_list("title", "body", "is_public").first()
        is_rewritten = not before or before[:2] != (text.title, text.body)
        is_published = batch.makes_public and not (before and before[2])
        tally.count(exists=bool(before), differs=is_rewritten or is_published)
        if is_rewritten:
            changes.written.append(slug)
        if is_published:
            changes.made_public.append(slug)
        if not writes:
            continue
        if is_rewritten:
            fields = {"title": text.title, "body": text.body, **origin}
            Article.objects.update_or_create(slug=slug, defaults=fields)
        else:
            stored.exclude(**origin).update(**origin)
        if is_published:
            stored.set_public(True)
    for slug in changes.retired if writes else []:
        Article.objects.filter(slug=slug).delete()
    return changes


def _files(batch: Batch, taken: set[str], changes: Changes) -> Iterator[Placed]:
    of_files = Article.objects.filter(site="").values_list("slug", "path", "title")
    stored = {slug: Known(slug, path, title) for slug, path, title in of_files}
    titles = {text.source: text.title for text in batch.articles.values()}
    found = article_names.identify(titles, stored.values(), taken=taken)
    for text in batch.articles.values():
        known = found[text.source]
        stored.pop(known.slug, None)
        yield known.slug, text, {"path": known.path}
    # Last, so that a draft of a new version leaves the published one alone.
    rest = article_names.identify(titles | batch.withheld, stored.values(), taken=set(taken))
    for draft in (rest[name] for name in batch.withheld):
        # To remove an article takes more than a name such as "faq", which many folders may have.
        if (was := stored.get(draft.slug)) and (was.path == draft.path or was.title == draft.title):
            changes.retired.append(was.slug)


def _pages(batch: Batch, taken: set[str], changes: Changes) -> Iterator[Placed]:
    if not batch.sites:
        return
    of_sites = list(Article.objects.exclude(site="").values_list("url", "slug", "site"))
    slugs = {url: slug for url, slug, _site in of_sites}
    pages = {url: (page, site) for site in batch.sites for url, page in site.pages.items()}
    for url, (page, site) in pages.items():
        path = article_names.parts(article_names.of_address(url))
        slug = slugs.get(url) or article_names.free_slug(path, taken)
        yield slug, ArticleText(url, *page), {"url": url, "site": site.address}
    for site in batch.sites:
        unread = [(url, slug, of) for url, slug, of in of_sites if url not in pages]
        changes.retired += [slug for url, slug, _of in unread if url in site.withheld]
        if not site.is_complete:
            note = _("%(site)s was not read completely, so no article is retired for being gone.")
            batch.notes.append(note % {"site": site.address})
            continue
        seen = site.present | site.withheld
        gone = [slug for url, slug, of in unread if of == site.address and url not in seen]
        if batch.retires:
            changes.retired += gone
        else:
            note = ngettext(
                "%(count)s article is gone from the site, and stays until --retire: %(names)s",
                "%(count)s articles are gone from the site, and stay until --retire: %(names)s",
                len(gone),
            )
            batch.count(note, len(gone), names=listed(gone))
