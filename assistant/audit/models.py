import json
from functools import cached_property
from typing import Any

from django.db import models


class Event(models.Model):
    """An immutable header. Its ids are not foreign keys: it outlives what it names."""

    kind = models.CharField(max_length=40)
    at = models.DateTimeField()
    tool = models.CharField(max_length=64, blank=True)
    actor_id = models.BigIntegerField(null=True)
    tenant_id = models.BigIntegerField(null=True)
    call_id = models.UUIDField(null=True, db_index=True)
    conversation_id = models.UUIDField(null=True)
    payload_hash = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"{self.kind} #{self.pk}"


class Payload(models.Model):
    """All of an event's personal data, so that it can be erased while the header stays."""

    event = models.OneToOneField(Event, on_delete=models.PROTECT, primary_key=True)
    # The person whose data this is.
    subject_id = models.BigIntegerField(null=True)
    salt = models.CharField(max_length=32)
    text = models.TextField()

    def __str__(self) -> str:
        return f"Payload of #{self.pk}"

    @cached_property
    def data(self) -> Any:
        return json.loads(self.text)
