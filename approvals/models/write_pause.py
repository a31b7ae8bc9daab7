from django.conf import settings
from django.db import models
from django.utils import timezone


class WritePause(models.Model):
    """The stop switch: while this one row exists, no write begins."""

    paused_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.SET_NULL, null=True, related_name="+"
    )
    paused_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_stop_switch")]

    def __str__(self) -> str:
        return f"Writes paused at {self.paused_at}"
