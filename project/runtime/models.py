import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Leased(models.Model):
    """A row that workers act on, one at a time. See `project.runtime.leases`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # When a worker should next look at it. While it is leased, that is when the lease runs out.
    due_at = models.DateTimeField(null=True, editable=False)
    lease = models.UUIDField(null=True, editable=False)
    # Claims since it last made progress. They mount up only when workers crash.
    attempts = models.PositiveSmallIntegerField(default=0, editable=False)

    class Meta:
        abstract = True


class Message(models.Model):
    """Something in the outbox. Once it has been sent, the row goes."""

    # Also a webhook's message id, which stays the same on every try.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    kind = models.CharField(max_length=30)
    # Ids and names of states, from which it is written when it is sent. Never anybody's words.
    details = models.JSONField(default=dict)
    recipient = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        verbose_name=_("recipient"),
        on_delete=models.CASCADE,
        null=True,
        related_name="+",
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    # None once every try has failed.
    due_at = models.DateTimeField(_("next try"), null=True, default=timezone.now)
    claim = models.UUIDField(null=True, db_index=True)
    tries = models.PositiveSmallIntegerField(_("tries"), default=0)
    error = models.CharField(_("last error"), max_length=200, blank=True)

    class Meta:
        verbose_name = _("unsent message")
        verbose_name_plural = _("unsent messages")
        indexes = [models.Index(fields=["kind", "due_at"], name="messages_due")]

    def __str__(self) -> str:
        return self.kind
