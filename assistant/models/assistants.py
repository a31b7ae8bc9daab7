from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _


class Restricted(models.Model):
    """Something for certain groups. With none it is for nobody, so losing one opens nothing."""

    groups = models.ManyToManyField(Group, verbose_name=_("groups"), blank=True, related_name="+")
    is_for_everyone = models.BooleanField(
        _("everyone"), default=False, help_text=_("All who can sign in, customers included.")
    )

    class Meta:
        abstract = True

    @staticmethod
    def admitting(user: Any) -> Q:
        return Q(is_for_everyone=True) | Q(groups__user=user)


class Assistant(Restricted):
    """Instructions, a model and tools, under a name. Once one exists, people use only these."""

    name = models.CharField(_("name"), max_length=80, unique=True)
    description = models.CharField(
        _("description"), max_length=200, blank=True, help_text=_("Helps people to choose it.")
    )
    is_active = models.BooleanField(_("active"), default=True)
    starters = models.TextField(
        _("suggested messages"),
        max_length=1000,
        blank=True,
        help_text=_(
            "One on each line, for an empty chat. If there are none, the site's are shown."
        ),
    )
    instructions = models.TextField(
        _("instructions"),
        max_length=20_000,
        help_text=_("Its role and manner. Sayso adds its own rules about tools and approval."),
    )
    # Blank follows `SAYSO_MODEL`.
    model = models.CharField(_("model"), max_length=300, blank=True)
    tools = models.JSONField(_("tools"), default=list, blank=True)
    tool_choice = models.CharField(_("tool choice"), max_length=64, default="auto")

    class Meta:
        ordering = ["name"]
        verbose_name = _("assistant")
        verbose_name_plural = _("assistants")

    def __str__(self) -> str:
        return self.name

    @property
    def suggestions(self) -> list[str]:
        return list(filter(None, map(str.strip, self.starters.splitlines())))

    @property
    def model_name(self) -> str:
        return self.model or settings.SAYSO_MODEL
