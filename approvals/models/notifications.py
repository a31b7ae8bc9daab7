import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models.requests import ApprovalRequest


class Notification(models.Model):
    """News of a request that has yet to reach one destination. Once it has, the row goes."""

    class Channel(models.TextChoices):
        EMAIL = "email", _("Email")
        SLACK = "slack", _("Slack")
        WEBHOOK = "webhook", _("Webhook")

    class Kind(models.TextChoices):
        NEW = "request.created", _("Approval needed")
        RETURNED = "request.returned", _("Changed, and needs approval")
        REMINDER = "request.reminded", _("Still waiting for approval")
        ESCALATED = "request.escalated", _("Escalated")
        TOO_FEW = "request.understaffed", _("Too few people can approve")
        UNKNOWN = "call.unknown", _("Outcome unknown, please check")
        CORRECTED = "call.corrected", _("A late result overturned a check")
        QUESTION = "request.question_asked", _("We have a question for you")
        ENDED = "call.ended", _("An update on your request")

    # Also a webhook's message id, which stays the same on every try.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    request = models.ForeignKey(
        ApprovalRequest,
        verbose_name=_("request"),
        on_delete=models.CASCADE,
        related_name="notifications",
    )
    kind = models.CharField(_("about"), max_length=30, choices=Kind)
    # The state that the call was in, so that a later try says the same as the first.
    call_state = models.CharField(max_length=20)
    channel = models.CharField(_("channel"), max_length=10, choices=Channel)
    recipient = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        verbose_name=_("recipient"),
        on_delete=models.CASCADE,
        null=True,
        related_name="+",
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    # None once every try has failed.
    due_at = models.DateTimeField(_("next try"), null=True)
    claim = models.UUIDField(null=True, db_index=True)
    tries = models.PositiveSmallIntegerField(_("tries"), default=0)
    error = models.CharField(_("last error"), max_length=200, blank=True)

    class Meta:
        verbose_name = _("unsent notification")
        verbose_name_plural = _("unsent notifications")
        indexes = [models.Index(fields=["channel", "due_at"], name="notifications_due")]

    def __str__(self) -> str:
        return f"{self.get_channel_display()}: {self.get_kind_display()}"
