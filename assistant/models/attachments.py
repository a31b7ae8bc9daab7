import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from assistant.models.conversations import Entry


class Attachment(models.Model):
    """A photo or a PDF. It is in the database, so backups and other machines have it too."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="attachments"
    )
    # None until it is sent, and on a ticket that has no conversation.
    entry = models.ForeignKey(Entry, on_delete=models.CASCADE, null=True, related_name="files")
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)

    name = models.CharField(max_length=255)
    media_type = models.CharField(max_length=40)
    # As it was uploaded, for the daily limit.
    size = models.PositiveBigIntegerField()
    # Of `content`, which for an image is what we encoded.
    sha256 = models.CharField(max_length=64)
    content = models.BinaryField()
    # A smaller copy of an image, for models and previews.
    scaled = models.BinaryField(default=b"")
    # Of a PDF.
    text = models.TextField(blank=True)
    pages = models.PositiveIntegerField(default=1)

    class Meta:
        ordering = ["created_at"]
        indexes = [
            models.Index(
                fields=["created_at"], condition=models.Q(sent_at=None), name="unsent_attachments"
            )
        ]

    def __str__(self) -> str:
        return self.name
