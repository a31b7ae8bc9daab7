"""The record's tables. docs/audit-format.md describes them, and `triggers` guards them."""

import json
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from project.audit.kinds import KINDS


class Event(models.Model):
    """An immutable header. Its ids are not foreign keys: it outlives what it names."""

    kind = models.CharField(_("kind"), max_length=40)
    at = models.DateTimeField(_("time"))
    tool = models.CharField(_("tool"), max_length=64, blank=True)
    actor_id = models.BigIntegerField(_("actor id"), null=True)
    tenant_id = models.BigIntegerField(_("tenant id"), null=True)
    call_id = models.UUIDField(_("call id"), null=True)
    conversation_id = models.UUIDField(_("conversation id"), null=True)
    payload_hash = models.CharField(_("payload hash"), max_length=64)

    class Meta:
        verbose_name = _("event")
        verbose_name_plural = _("events")
        default_permissions = ["view"]
        indexes = [
            models.Index(fields=["at"], name="events_in_order"),
            models.Index(
                fields=["call_id"], condition=Q(call_id__isnull=False), name="events_by_call"
            ),
            models.Index(fields=["kind", "at"], condition=Q(call_id=None), name="events_by_kind"),
            models.Index(
                fields=["actor_id", "at"],
                condition=Q(actor_id__isnull=False),
                name="events_by_actor",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} #{self.pk}"

    @property
    def label(self) -> str:
        return str(KINDS.get(self.kind, self.kind))

    @property
    def details(self) -> dict[str, Any]:
        """The payload's content. Empty where it is erased, missing or damaged."""
        return self.payload.data if hasattr(self, "payload") else {}

    @property
    def is_erased(self) -> bool:
        return hasattr(self, "payload") and self.payload.erased_by_id is not None


class Payload(models.Model):
    """All of an event's personal data, so that it can be erased while the header stays."""

    event = models.OneToOneField(Event, on_delete=models.PROTECT, primary_key=True)
    # The person whose data this is.
    subject_id = models.BigIntegerField(null=True)
    salt = models.CharField(max_length=32)
    text = models.TextField()
    # Erasure empties the fields above, and names its own event here.
    erased_by = models.ForeignKey(
        Event, on_delete=models.PROTECT, null=True, related_name="+", db_index=False
    )

    class Meta:
        default_permissions = []
        indexes = [
            models.Index(
                fields=["subject_id"],
                condition=Q(subject_id__isnull=False),
                name="payloads_by_subject",
            )
        ]

    def __str__(self) -> str:
        return f"Payload of #{self.pk}"

    @cached_property
    def data(self) -> dict[str, Any]:
        return read_payload(self.text)


def read_payload(text: str | None) -> dict[str, Any]:
    """A payload's content. Damage is for verification to report, and breaks no page."""
    try:
        content = json.loads(text or "{}")
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


class Link(models.Model):
    """An event's place in the hash chain. Ids are not in commit order, so it has its own row."""

    position = models.BigIntegerField(primary_key=True)
    event = models.OneToOneField(Event, on_delete=models.PROTECT)
    hash = models.BinaryField(max_length=32)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Link {self.position}"


class Checkpoint(models.Model):
    """A signed statement of the chain's hash at one position."""

    position = models.BigIntegerField(primary_key=True)
    hash = models.CharField(max_length=64)
    # Every event that had been committed by then is covered.
    at = models.DateTimeField()
    # Says which public key to ask for. It is never trusted for being here.
    key = models.CharField(max_length=64, default="")
    signature = models.CharField(max_length=128)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Checkpoint at {self.position}"


class CallSummary(models.Model):
    """A row of the call log. It holds no personal data, and follows from the call's events."""

    id = models.UUIDField(primary_key=True)
    at = models.DateTimeField()
    tool = models.CharField(max_length=64, blank=True)
    is_write = models.BooleanField(default=False)
    requester_id = models.BigIntegerField(null=True)
    model = models.CharField(max_length=300, blank=True)
    state = models.CharField(max_length=20)
    # The state once it is an ending. Only this is indexed, so other moves rewrite no index.
    outcome = models.CharField(max_length=20, blank=True)
    is_automatic = models.BooleanField(default=False)

    class Meta:
        default_permissions = []
        indexes = [
            models.Index(fields=["at"], name="log_in_order"),
            models.Index(fields=["tool", "at"], name="log_by_tool"),
            models.Index(fields=["outcome", "at"], name="log_by_outcome"),
            models.Index(fields=["requester_id", "at"], name="log_by_requester"),
            models.Index(fields=["model", "at"], name="log_by_model"),
        ]

    def __str__(self) -> str:
        return f"{self.tool} ({self.state})"


class WordList(models.Model):
    """The distinct words in the payloads of one block of the chain. `search` keeps it."""

    block = models.BigIntegerField(primary_key=True)
    words = models.TextField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Words of block {self.block}"
