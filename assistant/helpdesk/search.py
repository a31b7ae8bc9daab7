"""Ranked search of the help articles. The database scores them, through the index of terms."""

import re
import textwrap

from django.db.models import Case, Count, F, Sum, Value, When

from assistant.helpdesk.models import Article, Term
from assistant.helpdesk.models.articles import FILLER
from project.core import ranking

# A weak match beside a strong one only misleads a model.
WEAKEST_SHARE = 0.5
EXCERPT_LENGTH = 700


def search(query: str, *, limit: int) -> list[Article]:
    """The articles that match best by BM25, best first."""
    matching = Term.objects.filter(stem__in=set(ranking.stems(query)))
    frequencies = dict(matching.values_list("stem").annotate(Count("pk")))
    if not frequencies:
        return []
    total = Article.objects.count()
    rarity = Case(
        *(
            When(stem=stem, then=Value(ranking.rarity(frequency, total)))
            for stem, frequency in frequencies.items()
        ),
        default=Value(0.0),
    )
    scored = matching.values_list("article").annotate(score=Sum(F("weight") * rarity))
    best = dict(scored.order_by("-score", "article")[:limit])
    floor = max(best.values(), default=0) * WEAKEST_SHARE
    articles = Article.objects.filter(pk__in=[pk for pk in best if best[pk] >= floor])
    return sorted(articles, key=lambda article: (-best[article.pk], article.pk))


def excerpt(article: Article, query: str) -> str:
    """A short article whole, and of a long one the passage that has most of the query."""
    if len(article.body) <= EXCERPT_LENGTH:
        return article.body
    wanted = set(ranking.stems(query, ignoring=FILLER))
    passages = [
        passage
        for paragraph in re.split(r"\n\s*\n", article.body)
        for passage in textwrap.wrap(paragraph, EXCERPT_LENGTH // 2)
    ]
    matches = [len(wanted.intersection(ranking.stems(passage))) for passage in passages]
    start = matches.index(max(matches))
    return textwrap.shorten(" ".join(passages[start:]), EXCERPT_LENGTH, placeholder=" …")
