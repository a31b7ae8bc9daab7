from typing import Any

from django.core.validators import URLValidator
from django.db import models, transaction
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from assistant.helpdesk import passages
from project.core import ranking
from project.core.database import insert_rows
from project.core.text import json_text, sha256

MAX_URL_LENGTH = 2000
# Passages' ids are spread evenly below this.
ID_RANGE = 2**56


class ArticleQuerySet(models.QuerySet["Article"]):
    @transaction.atomic
    def set_public(self, is_public: bool) -> int:
        """Unlike `update`, it keeps the index in step. Gives how many articles changed."""
        changing = self.exclude(is_public=is_public)
        Term.objects.filter(passage__article__in=changing).update(is_public=is_public)
        return changing.update(is_public=is_public)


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
    is_public = models.BooleanField(
        _("public"), default=False, help_text=_("People who have not signed in can read it too.")
    )
    url = models.URLField(
        _("source page"),
        max_length=MAX_URL_LENGTH,
        blank=True,
        validators=[URLValidator(["http", "https"])],
    )
    # The address that was imported to get it.
    site = models.CharField(_("site"), max_length=MAX_URL_LENGTH, blank=True, editable=False)
    # Its file within a nested folder, such as billing/index. Blank where the slug names the file.
    path = models.TextField(blank=True, editable=False)

    objects = ArticleQuerySet.as_manager()

    class Meta:
        verbose_name = _("article")
        verbose_name_plural = _("articles")
        ordering = ["title"]

    def __str__(self) -> str:
        return self.title

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **kwargs)
        self.passages.all().delete()
        index(self, Passage, Term)

    def get_absolute_url(self) -> str:
        return reverse("helpdesk:article", args=[self.pk])


class Passage(models.Model):
    """A section of an article, or a part of a long one."""

    # A hash of its content, so that the lowest ids are a fair sample to estimate counts from.
    id = models.BigIntegerField(primary_key=True)
    article = models.ForeignKey(Article, on_delete=models.CASCADE, related_name="passages")
    headings = models.TextField(blank=True)
    text = models.TextField()
    # Filled in afterwards, where SAYSO_SEARCH_MODEL is set.
    vector = models.BinaryField(default=b"")
    embedded_by = models.TextField(blank=True)
    embedded_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["embedded_by", "embedded_at"], name="embedded_passages")]

    def __str__(self) -> str:
        return self.headings


class Term(models.Model):
    """The search index. A plain table, so that every database finds and ranks alike."""

    passage = models.ForeignKey(Passage, on_delete=models.CASCADE, related_name="terms")
    stem = models.CharField(max_length=ranking.MAX_STEM_LENGTH)
    weight = models.FloatField()
    # The article's, so that a visitor's search need not read past the private ones.
    is_public = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stem", "passage"], name="one_term_a_stem")]
        indexes = [
            models.Index(fields=["stem", "is_public", "-weight", "passage"], name="heaviest_terms")
        ]

    def __str__(self) -> str:
        return self.stem


def index(article: Article, passage_model: type[Passage], term_model: type[Term]) -> None:
    """Store an article's passages and terms. A migration passes its own models."""
    found = {_id(article, e): e for e in passages.excerpts(article.title, article.body)}
    passage_model.objects.bulk_create(
        passage_model(pk, article_id=article.pk, headings=" > ".join(e.headings), text=e.text)
        for pk, e in found.items()
    )
    terms = (
        {"passage_id": pk, "stem": stem, "weight": weight, "is_public": article.is_public}
        for pk, excerpt in found.items()
        for stem, weight in excerpt.weights.items()
    )
    insert_rows(term_model, terms)


def _id(article: Article, excerpt: passages.Excerpt) -> int:
    content = json_text([article.pk, article.title, excerpt.headings, excerpt.text])
    return int(sha256(content), 16) % ID_RANGE
