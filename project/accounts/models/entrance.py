import uuid

from django.db import models
from django.utils import timezone


class UsedLink(models.Model):
    """A signed link that has signed someone in, kept until well after it expires."""

    hash = models.CharField(max_length=64, primary_key=True)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.hash[:12]


class SignInCode(models.Model):
    """One request for an emailed code, whether or not the address is known."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    email = models.EmailField(db_index=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Blank unless a code was sent and is still unused.
    hash = models.CharField(max_length=64, blank=True)
    guesses = models.PositiveSmallIntegerField(default=0)
    language = models.CharField(max_length=10, blank=True)

    def __str__(self) -> str:
        return f"Code asked for at {self.created_at}"
