"""What people write about a request. None of it is ever given to the model."""

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models.requests import ApprovalRequest


class Note(models.Model):
    """For staff alone."""

    class Kind(models.TextChoices):
        REMARK = "remark", _("Internal note")
        DONE = "done", _("Marked done")
        NOT_DONE = "not_done", _("Marked not done")
        FOLLOWED_UP = "followed_up", _("Followed up")

    request = models.ForeignKey(ApprovalRequest, on_delete=models.CASCADE, related_name="notes")
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.REMARK)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.SET_NULL, null=True, related_name="+"
    )
    text = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} by {self.author}"


class Question(models.Model):
    """From a reviewer to the requester, who may answer once while the request is pending."""

    request = models.ForeignKey(ApprovalRequest, on_delete=models.CASCADE, related_name="questions")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.SET_NULL, null=True, related_name="+"
    )
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    answer = models.TextField(blank=True)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Question by {self.author}"
