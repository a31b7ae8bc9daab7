from collections import Counter
from typing import Any

from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from project.core import ranking

TITLE_BOOST = 4
# In stems. It is fixed, so that no article's weights depend on the others.
TYPICAL_LENGTH = 150
# Questions have these whatever they ask about, the last few after an apostrophe.
FILLER = {"get", "how", "should", "d", "ll", "m", "re", "t", "ve"}


def weights(title: str, body: str) -> dict[str, float]:
    """How much the article is about each of its stems: the article's half of BM25."""
    counts = Counter(ranking.stems(f"{title} " * TITLE_BOOST + body, ignoring=FILLER))
    length = counts.total() / TYPICAL_LENGTH
    return {stem: ranking.weight(count, length) for stem, count in counts.items()}


class Article(models.Model):
    slug = models.SlugField(
        _("name"),
        max_length=200,
        unique=True,
        allow_unicode=True,
        help_text=_("Importing a Markdown file of this name replaces the article."),
    )
    title = models.CharField(_("title"), max_length=200)
    body = models.TextField(_("text"), help_text=_("Markdown. Every customer can read it."))

    class Meta:
        verbose_name = _("article")
        verbose_name_plural = _("articles")
        ordering = ["title"]

    def __str__(self) -> str:
        return self.title

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **kwargs)
        self.terms.all().delete()
        Term.objects.bulk_create(
            Term(article=self, stem=stem, weight=weight)
            for stem, weight in weights(self.title, self.body).items()
        )


class Term(models.Model):
    """The search index. A plain table, so that every database finds and ranks alike."""

    article = models.ForeignKey(Article, on_delete=models.CASCADE, related_name="terms")
    stem = models.CharField(max_length=ranking.MAX_STEM_LENGTH)
    weight = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stem", "article"], name="one_term_a_stem")]

    def __str__(self) -> str:
        return self.stem
