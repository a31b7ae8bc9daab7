import json

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assistant.models import ToolCall
from assistant.models.assistants import Restricted
from assistant.tools.tool import Json
from project.core.text import canonical, sha256


class Server(Restricted):
    """An MCP server or an API, from a configuration file. Its row says who may act through it."""

    name = models.CharField(_("name"), max_length=100, unique=True, editable=False)
    # When a worker should next list its tools, by the database's clock.
    due_at = models.DateTimeField(db_default=Now(), editable=False)
    listed_at = models.DateTimeField(_("tools last listed"), null=True, editable=False)
    # Why the latest listing failed, if it did.
    problem = models.CharField(max_length=200, blank=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("tool server")
        verbose_name_plural = _("tool servers")

    def __str__(self) -> str:
        return self.name


class ServerTool(models.Model):
    """A tool as its server last described it. The server's lock covers it."""

    class Use(models.TextChoices):
        SUSPENDED = "suspended", _("Suspended until reviewed")
        WRITE = "write", _("Write: waits for approval")
        READ = "read", _("Read: runs at once")
        OFF = "off", _("Off")

    server = models.ForeignKey(Server, on_delete=models.CASCADE, related_name="tools")
    # As models and reviewers see it, and as the server does.
    name = models.CharField(max_length=64, unique=True, editable=False)
    remote_name = models.TextField(editable=False)
    use = models.CharField(_("use as"), max_length=10, choices=Use, default=Use.SUSPENDED)
    errors_mean_not_done = models.BooleanField(
        _("its errors mean that nothing was done"),
        default=False,
        help_text=_(
            "Tick this only if the tool never fails after it has acted. "
            "Otherwise a supervisor checks each write that answers with an error."
        ),
    )
    is_trusted = models.BooleanField(
        _("outsiders write nothing in its results"),
        default=False,
        help_text=_(
            "Tick this only if no customer or stranger can put text there. "
            "Otherwise a value taken from its results gives reviewers a warning."
        ),
    )
    is_for_customers = models.BooleanField(
        _("customers may use it"),
        default=False,
        help_text=_(
            "Nothing in it is bound to the requester, so it can reach anyone's record. "
            "Without this, only admitted staff get it."
        ),
    )
    # JSON as text, since jsonb reorders keys: today's, and the last that was in use.
    definition_json = models.TextField(editable=False)
    accepted_json = models.TextField(blank=True, editable=False)
    # The server's claims, such as being read-only. They are shown, and decide nothing.
    hints = models.JSONField(default=dict, editable=False)
    # Why it cannot be offered, whatever its use.
    problem = models.CharField(max_length=200, blank=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("tool")
        verbose_name_plural = _("tools")

    def __str__(self) -> str:
        return self.name

    @property
    def definition(self) -> Json:
        return dict(json.loads(self.definition_json))

    @property
    def digest(self) -> str:
        """What an admin saw: a review that names another is stale."""
        seen = [self.use, self.errors_mean_not_done, self.is_trusted, self.is_for_customers]
        return sha256(canonical([*seen, self.definition]))


class AgentCall(models.Model):
    """A call that came in at /mcp."""

    call = models.OneToOneField(ToolCall, on_delete=models.CASCADE, primary_key=True)
    requester = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+", db_index=False
    )
    # Blank for a read.
    idempotency_key = models.CharField(max_length=255, blank=True)
    # A hash of the tool and the arguments as they were sent.
    fingerprint = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["requester", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="one_call_a_key",
            )
        ]
        indexes = [models.Index(fields=["requester", "created_at"], name="agent_calls_in_order")]

    def __str__(self) -> str:
        return f"MCP call {self.pk}"
