"""Who may read which help articles, and ranked search of their passages.

Words are scored by BM25, from a bounded number of index entries however many articles there are.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.db import connection
from django.db.models import QuerySet

from assistant.helpdesk.models import Article, Passage, Term
from assistant.helpdesk.models.articles import ID_RANGE
from assistant.helpdesk.passages import FILLER
from project.accounts.models import User
from project.core import ranking

# A weak match beside a strong one only misleads a model.
WEAKEST_SHARE = 0.5
# As cosines: the least that counts as a match, and what the best match of words adds.
WEAKEST_LIKENESS, WORDS_WORTH = 0.3, 0.1
MAX_WORDS = 100
# Up to this many passages are counted. More are estimated, to about a tenth.
SAMPLE = 100
# Each stem puts forward this many passages, and the best of those are scored in full.
DEPTH, CANDIDATES = 200, 30

# The ORM cannot unite queries that each have a limit on SQLite.
COUNT = "SELECT %s, COUNT(*), MAX(id) FROM ({} ORDER BY 1 LIMIT %s) AS sample"
COUNT_ALL = COUNT.format("SELECT id FROM helpdesk_passage")
COUNT_HOLDERS = COUNT.format("SELECT passage_id AS id FROM helpdesk_term WHERE stem = %s")
HEAVIEST = """SELECT * FROM (
    SELECT passage_id, weight * %s AS score FROM helpdesk_term WHERE stem = %s AND is_public = %s
    ORDER BY weight DESC, passage_id LIMIT %s) AS heaviest"""
BEST = "SELECT passage_id FROM ({}) AS terms GROUP BY 1 ORDER BY SUM(score) DESC, 1 LIMIT %s"


def reads_only_public(user: User | AnonymousUser) -> bool:
    return isinstance(user, AnonymousUser) or user.is_visitor


def readable(user: User | AnonymousUser) -> QuerySet[Article]:
    articles = Article.objects.all()
    return articles.filter(is_public=True) if reads_only_public(user) else articles


def search(query: str, user: User, *, limit: int) -> list[Passage]:
    """The passages that match best, best first."""
    only_public = reads_only_public(user)
    by_words = _by_words(query, only_public=only_public)
    alike = _by_meaning(query, list(by_words), only_public=only_public)
    scores = {
        pk: alike.get(pk, WEAKEST_LIKENESS) + WORDS_WORTH * by_words.get(pk, 0)
        for pk in by_words | alike
        if by_words.get(pk, 0) >= WEAKEST_SHARE or alike.get(pk, 0) >= WEAKEST_LIKENESS
    }
    best = sorted(scores, key=lambda pk: (-scores[pk], pk))[:limit]
    passages = _within_reach(only_public).select_related("article")
    found = passages.defer("vector", "article__body").in_bulk(best)
    return [found[pk] for pk in best if pk in found]


def _by_words(query: str, *, only_public: bool) -> dict[int, float]:
    """Passages' scores, as shares of the best."""
    words = [word for word in dict.fromkeys(ranking.words(query)) if word not in FILLER]
    # A few words do not tell their language, but each article's stems are of only one.
    stems = {ranking.stem(word, spanish=s) for word in words[:MAX_WORDS] for s in (False, True)}
    if not (rarities := _rarities(sorted(stems))):
        return {}
    candidates = _candidates(rarities, only_public=only_public)
    terms = Term.objects.filter(passage__in=candidates, stem__in=rarities)
    scores: dict[int, float] = defaultdict(float)
    for pk, stem, weight in sorted(terms.values_list("passage", "stem", "weight")):
        scores[pk] += weight * rarities[stem]
    best = max(scores.values(), default=1)
    return {pk: score / best for pk, score in scores.items()}


def _by_meaning(query: str, also: list[int], *, only_public: bool) -> dict[int, float]:
    if not settings.SAYSO_SEARCH_MODEL:
        return {}
    from assistant.helpdesk import meaning

    # More where some may be out of reach.
    alike = meaning.likeness(query, closest=DEPTH if only_public else CANDIDATES, also=also)
    kept = _within_reach(only_public).filter(pk__in=alike).values_list("pk", flat=True)
    return {pk: alike[pk] for pk in kept}


def _within_reach(only_public: bool) -> QuerySet[Passage]:
    return Passage.objects.filter(article__is_public=True) if only_public else Passage.objects.all()


def _rarities(stems: list[str]) -> dict[str, float]:
    """Of the stems that any passage has."""
    sql = " UNION ALL ".join([COUNT_ALL] + [COUNT_HOLDERS] * len(stems))
    values = ["", SAMPLE, *(value for stem in stems for value in (stem, stem, SAMPLE))]
    counts = {
        stem: count if count < SAMPLE else count * ID_RANGE // highest
        for stem, count, highest in _rows(sql, values)
    }
    total = counts.pop("")
    return {stem: ranking.rarity(min(n, total), total) for stem, n in counts.items() if n}


def _candidates(rarities: dict[str, float], *, only_public: bool) -> list[int]:
    audiences = [True] if only_public else [True, False]
    lists = [
        (rarity, stem, public, DEPTH) for stem, rarity in rarities.items() for public in audiences
    ]
    sql = BEST.format(" UNION ALL ".join([HEAVIEST] * len(lists)))
    values = [value for four in lists for value in four]
    return [pk for (pk,) in _rows(sql, [*values, CANDIDATES])]


def _rows(sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return list(cursor.fetchall())
