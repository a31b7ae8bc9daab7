from django.db import models


class Trial(models.Model):
    """How the last real try of a service went, so that pages can say without trying again."""

    service = models.CharField(max_length=20, primary_key=True)
    # Of the settings that were tried. Under other settings, the result says nothing.
    fingerprint = models.CharField(max_length=64)
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.service
