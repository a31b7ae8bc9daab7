import uuid

from django.db import models


class Leased(models.Model):
    """A row that workers act on, one at a time. See `assistant.leases`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # When a worker should next look at it. While it is leased, that is when the lease runs out.
    due_at = models.DateTimeField(null=True, editable=False)
    lease = models.UUIDField(null=True, editable=False)
    # Claims since it last made progress. They mount up only when workers crash.
    attempts = models.PositiveSmallIntegerField(default=0, editable=False)

    class Meta:
        abstract = True
